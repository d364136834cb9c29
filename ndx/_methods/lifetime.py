class LifetimeMethods:
    pass

class FourierMethods:
    pass

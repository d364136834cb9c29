class ReductionsMethods:
    pass

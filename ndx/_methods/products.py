class ProductsMethods:
    pass

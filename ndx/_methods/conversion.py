class ConversionMethods:
    pass

class ProtocolsMethods:
    pass

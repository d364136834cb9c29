"""What every other room shares: arguments, dtypes, devices, containers and ownership."""

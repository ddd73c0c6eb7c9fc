"""Each command has a file here, whose function is also the Python call of the same name."""

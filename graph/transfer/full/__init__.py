"""The `full` format: a space's whole history, as the list of its changes and the versions that each made."""

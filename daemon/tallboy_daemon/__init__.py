"""The daemon: the only code that opens the store."""

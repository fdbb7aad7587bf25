"""One module per log format: bytes in, messages out. Knows nothing of the store."""

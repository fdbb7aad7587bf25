"""From a log to the store: watch, read, redact, chunk, classify."""

"""The one writer of each table."""

"""A module for each log format, named after it."""

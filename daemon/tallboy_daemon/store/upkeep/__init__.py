"""Checks the store against its own text, and rebuilds all that derives from that text."""

"""Moves whole histories in and out: import, export and backup."""

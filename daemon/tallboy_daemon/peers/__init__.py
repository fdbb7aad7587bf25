"""Exchanges changes with the user's other machines."""

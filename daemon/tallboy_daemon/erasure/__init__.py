"""Runs erasures to their end: on request, by age, and after a crash."""

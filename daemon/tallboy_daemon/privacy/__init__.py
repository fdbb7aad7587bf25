"""Runs erasures to their end, and keeps the audit log."""

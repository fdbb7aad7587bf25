"""Embedders, verified model files and the queue that backfills vectors."""

"""The SQL of forgetting: choose what goes, account for it, remove it, and scrub the file."""

"""The database file: connections, migrations, ids, and scrubbing."""

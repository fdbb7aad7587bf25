"""The team's hub on PostgreSQL. Only `member` is imported unless the settings name a hub."""

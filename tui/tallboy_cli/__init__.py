"""The `tallboy` command."""

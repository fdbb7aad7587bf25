"""Headless clients of the socket: the MCP server, hooks and host set-up."""

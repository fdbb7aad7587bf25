"""`tallboy mcp`: a thin MCP server over the socket, and a drop-in for Dali."""

"""The socket server, the handler of each method, and the audit log."""

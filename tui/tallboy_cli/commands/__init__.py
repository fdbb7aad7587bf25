"""The table of commands: under each heading of the help, a name and its `module:function` in this folder.

A module is imported only when one of its commands is called, or for the help. So a command that needs
something slow to import, such as the daemon or the dashboard, imports it inside its function.
After a change, run `python -m tallboy_cli.reference > docs/commands.md`.
"""

COMMANDS = {
    "Run": {
        "tui": "launch:tui",
        "daemon": "daemon:daemon",
        "daemon run": "daemon:run",
        "daemon start": "daemon:start",
        "daemon stop": "daemon:stop",
        "daemon restart": "daemon:restart",
    },
    "Connect agents": {
        "hook": "launch:hook",
    },
}

"""The table of commands: under each heading of the help, a name and its `module:function` in this folder.

A module is imported only when one of its commands is called, or for the help. So a command that needs
something slow to import, such as the daemon or the dashboard, imports it inside its function.
After a change, run `python -m tallboy_cli.reference > docs/commands.md`.
"""

COMMANDS = {
    "Find and read": {
        "search": "search:search",
        "get": "browse:get",
        "list": "browse:list_items",
        "sessions": "browse:sessions",
        "transcript": "browse:transcript",
        "file-changes": "browse:file_changes",
        "drawers": "browse:drawers",
        "stats": "browse:stats",
    },
    "Remember": {
        "remember": "memories:remember",
        "update": "memories:update",
        "context": "memories:context",
        "identity": "memories:identity",
        "compact": "memories:compact",
        "chunk": "chunk:chunk",
        "index-workspace": "workspace:index_workspace",
    },
    "Organise": {
        "wings": "wings:wings",
        "rename-wing": "wings:rename_wing",
        "merge-wings": "wings:merge_wings",
        "set-wing": "wings:set_wing",
        "tunnel": "tunnels:tunnel",
        "tunnels": "tunnels:tunnels",
        "untunnel": "tunnels:untunnel",
        "auto-tunnel": "tunnels:auto_tunnel",
    },
    "Hide and erase": {
        "archive": "privacy:archive",
        "restore": "privacy:restore",
        "forget": "privacy:forget",
        "flush": "privacy:flush",
        "audit": "privacy:audit",
        "users": "privacy:users",
    },
    "Record": {
        "status": "recording:status",
        "sync": "recording:sync",
        "pause": "recording:pause",
        "resume": "recording:resume",
        "record": "recording:record",
        "subscribe": "recording:subscribe",
    },
    "Move and mend": {
        "import": "transfer:import_",
        "export": "transfer:export",
        "backup": "transfer:backup",
        "reindex": "transfer:reindex",
        "verify": "transfer:verify",
    },
    "Run": {
        "tui": "launch:tui",
        "daemon": "daemon:daemon",
        "daemon run": "daemon:run",
        "daemon start": "daemon:start",
        "daemon stop": "daemon:stop",
        "daemon restart": "daemon:restart",
        "daemon status": "daemon:status",
        "daemon install": "service:install",
        "daemon uninstall": "service:uninstall",
    },
    "Measure": {
        "bench": "bench:bench",
        "bench recall": "bench:recall",
        "bench tokens": "bench:tokens",
        "bench speed": "speed:speed",
    },
    "Connect agents": {
        "setup": "setup:setup",
        "doctor": "doctor:doctor",
        "mcp": "launch:mcp",
        "hook": "launch:hook",
    },
}

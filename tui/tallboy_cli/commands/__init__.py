"""The table of commands: under each heading of the help, a name and its `module:function` in this folder.

A module is imported only when one of its commands is called, or for the help. So a command that needs
something slow to import, such as the daemon or the dashboard, imports it inside its function.
After a change, run `python -m tallboy_cli.reference > docs/commands.md`.
"""

import importlib

import click

COMMANDS = {
    "Look back on work": {
        "fix": "fixing:fix",
        "how": "fixing:how",
        "blame": "review:blame",
        "handoff": "review:handoff",
        "digest": "review:digest",
        "steps": "steps:steps",
        "file-changes": "browse:file_changes",
    },
    "Find and read": {
        "search": "search:search",
        "get": "browse:get",
        "list": "browse:list_items",
        "sessions": "browse:sessions",
        "transcript": "browse:transcript",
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
    "Connect agents": {
        "setup": "setup:setup",
        "doctor": "doctor:doctor",
        "mcp": "launch:mcp",
        "hook": "launch:hook",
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
        "leaks": "steps:leaks",
        "audit": "privacy:audit",
        "users": "privacy:users",
    },
    "Record": {
        "status": "recording:status",
        "sources": "sources:sources",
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
    "Share between machines": {
        "peer": "peers:peer",
        "peer add": "peers:add",
        "peer remove": "peers:remove",
        "peer serve": "peers:serve",
        "peers": "peers:peers",
        "exchange": "peers:exchange",
    },
    "Share with a team": {
        "hub": "hub:hub",
        "hub share": "hub:share",
        "hub follow": "hub:follow",
        "hub leave": "hub:leave",
        "hub withhold": "hub:withhold",
        "hub status": "hub:status",
        "hub init": "hub:init",
        "hub grant": "hub:grant",
        "hub revoke": "hub:revoke",
        "hub remove": "hub:remove",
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
}
OTHER_WORDS = {
    "help": "--help",
    "version": "--version",
    "init": "setup",
    "add": "remember",
    "memories": "list --kind memory",
    "pin": "update --pin",
    "find": "search",
    "show": "get",
    "delete": "forget",
    "remove": "forget",
    "dashboard": "tui",
}
"""What people try first. They are only suggested."""


class LazyGroup(click.Group):
    """Loads its commands from the table on demand."""

    @property
    def prefix(self) -> str:
        """What the names of this group's commands begin with in the table."""
        return "" if self.name == "tallboy" else str(self.name)

    def sections(self) -> dict[str, dict[str, str]]:
        """The part of the table that lies directly under this group."""
        sections: dict[str, dict[str, str]] = {}
        for heading, commands in COMMANDS.items():
            for path, target in commands.items():
                parent, _, name = path.rpartition(" ")
                if parent == self.prefix:
                    sections.setdefault("Commands" if self.prefix else heading, {})[name] = target
        return sections

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for commands in self.sections().values() for name in commands]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # The socket's methods are spelled with underscores, and either spelling names their command.
        for commands in self.sections().values():
            if target := commands.get(cmd_name.replace("_", "-")):
                module, function = target.split(":")
                command: click.Command = getattr(
                    importlib.import_module(f"tallboy_cli.commands.{module}"), function
                )
                return command
        return None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        if not ctx.resilient_parsing and not name.startswith("-") and not self.get_command(ctx, name):
            meant = self._meant(ctx, name)
            ctx.fail(f"No such command {name!r}." + (f" Did you mean {meant!r}?" if meant else ""))
        resolved = super().resolve_command(ctx, args)
        if ctx.find_root().params.get("user") is not None and not _heeds_user(resolved[1]):
            ctx.fail(f"{name} takes no --user: it is the same for every user.")
        return resolved

    def _meant(self, ctx: click.Context, name: str) -> str | None:
        """`stop` is nearer to `daemon stop` than to `steps`."""
        from difflib import get_close_matches

        if not self.prefix:
            if name in OTHER_WORDS:
                return OTHER_WORDS[name]
            paths = (path for commands in COMMANDS.values() for path in commands)
            if nested := next((path for path in paths if path.endswith(f" {name}")), None):
                return nested
        return next(iter(get_close_matches(name, self.list_commands(ctx), n=1)), None)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        widest = max(map(len, self.list_commands(ctx)))
        for heading, names in self.sections().items():
            rows = [
                (name.ljust(widest), command.get_short_help_str(limit=200))
                for name in names
                if (command := self.get_command(ctx, name))
            ]
            with formatter.section(heading):
                formatter.write_dl(rows)


def _heeds_user(command: click.Command | None) -> bool:
    if command is None or isinstance(command, click.Group):
        return True
    return any(parameter.name == "user" for parameter in command.params)

"""Writes the reference of commands: `python -m tallboy_cli.reference > docs/commands.md`."""

from collections.abc import Iterator

import click

from tallboy_cli.app import tallboy
from tallboy_cli.commands import COMMANDS

WIDTH = 100
INTRODUCTION = """\
# Commands

Generated from the commands themselves by `python -m tallboy_cli.reference > docs/commands.md`.

## Conventions

| Topic | Rule |
|---|---|
| Names | A command has the name of its socket method; `set_wing` and `set-wing` are the same. |
| `--json` | Prints the method's result on one line. With `--all`, and for `transcript`, pages are joined. |
| Output | Results go to standard output; remarks, questions and progress go to standard error. |
| Colour | Only on a terminal, and never with `NO_COLOR` set. |
| Stored text | Control characters are shown, as in `␛`, never obeyed. `--json` has the exact text. |
| Wings | `--wing .` is the working directory's. Writes and `context` default to it; reads cover all wings. |
| Times | Local, both ways: `2026-04-01`, a full timestamp, `today`, `yesterday`, `12h`, `3d`, `2w`. |
| The daemon | A command that has to start it gives it up to 10 seconds to read new logs first. |
| Exit status | 0 done, even with no matches; 1 failed or declined; 2 usage; 130 Ctrl-C; 141 closed pipe. |
| Errors | One message on standard error. Set `TALLBOY_DEBUG=1` for the traceback. |
"""


def _context(path: str) -> click.Context:
    context = click.Context(tallboy, info_name="tallboy", terminal_width=WIDTH, **tallboy.context_settings)
    for name in path.split():
        assert isinstance(context.command, click.Group)
        command = context.command.get_command(context, name)
        assert command, f"the table names no command {path}"
        context = click.Context(command, info_name=name, parent=context)
    return context


def _parts() -> Iterator[str]:
    yield INTRODUCTION
    yield f"## Overview\n\n```text\n{_context('').get_help()}\n```\n"
    for heading, commands in COMMANDS.items():
        yield f"## {heading}\n"
        for path in commands:
            yield f"### {path}\n\n```text\n{_context(path).get_help()}\n```\n"


def page() -> str:
    return "\n".join(_parts())


if __name__ == "__main__":
    print(page(), end="")

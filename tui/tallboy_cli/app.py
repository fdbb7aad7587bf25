"""The top of the command line, and the one place where errors become messages and exit codes."""

import os
from typing import Any

import click

from tallboy import __version__
from tallboy.display import harmless
from tallboy.errors import TallboyError
from tallboy_cli.commands import LazyGroup
from tallboy_cli.console import terminal

INTERRUPTED = 130
PIPE_CLOSED = 141
"""The codes that a shell reports for SIGINT and SIGPIPE."""


class Root(LazyGroup):
    def invoke(self, ctx: click.Context) -> Any:
        terminal.prepare()
        try:
            try:
                return super().invoke(ctx)
            finally:
                terminal.flush()
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            ctx.exit(PIPE_CLOSED)
        except (click.ClickException, click.Abort, click.exceptions.Exit):
            raise
        except TallboyError as error:
            raise click.ClickException(harmless(str(error))) from error
        except Exception as error:
            if os.environ.get("TALLBOY_DEBUG"):
                raise
            raise click.ClickException(harmless(_explain(error))) from error


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"unexpected {type(error).__name__}: {error}. Set TALLBOY_DEBUG=1 to see where it arose."


@click.group(
    cls=Root,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="tallboy %(version)s")
@click.option("--user", metavar="NAME", help="Act as this user. The default is the owner.")
@click.pass_context
def tallboy(ctx: click.Context, user: str | None) -> None:
    """A local memory for AI agents.

    With no command it opens the dashboard, or prints the status if there is no terminal.
    A command that needs the daemon starts it.
    """
    if ctx.invoked_subcommand is None:
        name = "tui" if terminal.has_screen() else "status"
        command = tallboy.get_command(ctx, name)
        assert command
        ctx.invoke(command, user=user)

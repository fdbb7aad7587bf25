"""Commands that hand over to another part of Tallboy."""

import click

from tallboy.agents import AGENTS
from tallboy_cli.api import Api, user_option
from tallboy_cli.console import terminal


@click.command()
@user_option
def tui(user: str | None) -> None:
    """Open the dashboard."""
    if not terminal.has_screen():
        raise click.ClickException(
            "the dashboard needs a terminal. Over SSH use `ssh -t`; in a script use `tallboy status`."
        )
    Api().connect().close()
    from tallboy_tui.app import run

    run(user)


@click.command()
@click.option(
    "--tools", type=click.Choice(["all", "core"]), default="all", help="With core, Dali's seven are left out."
)
@user_option
def mcp(user: str | None, tools: str) -> None:
    """Serve MCP on standard input and output, also in place of Dali."""
    import asyncio

    from tallboy_agents.mcp_server.server import serve

    asyncio.run(serve(user, core=tools == "core"))


@click.command(
    context_settings={"ignore_unknown_options": True},
    help=f"""Answer an agent's hook.

    AGENT is one of {", ".join(agent.name for agent in AGENTS if agent.hooks)}. It runs this, with its
    event as JSON on standard input. The exit status is always 0.
    """,
)
@click.argument("arguments", metavar="AGENT", nargs=-1, type=click.UNPROCESSED)
@user_option
def hook(arguments: tuple[str, ...], user: str | None) -> None:
    from tallboy_agents.hook import main

    main([*arguments] if user is None else [*arguments, "--user", user])

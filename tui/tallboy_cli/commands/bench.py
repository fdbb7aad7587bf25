"""The benchmarks. Each imports its own module only when it runs, since the help loads this one."""

from collections.abc import Callable
from typing import TypeVar

import click

from tallboy import textfiles
from tallboy.errors import InvalidParams
from tallboy_cli.api import json_option, working_directory
from tallboy_cli.commands import LazyGroup
from tallboy_cli.console import options
from tallboy_cli.console.terminal import note, say_json

R = TypeVar("R")

embed_option = click.option(
    "--embed",
    type=click.Choice(["configured", "user", "none"]),
    default="configured",
    help="Which turns get vectors: as in config.toml, only the user's, or none.",
)


@click.group(cls=LazyGroup)
def bench() -> None:
    """Measure recall, tokens and speed."""


@click.command()
@click.argument("file", required=False, type=click.Path(exists=True, dir_okay=False))
@click.option("-k", type=options.LIMIT, default=5, metavar="N", help="How many hits count; 5 by default.")
@embed_option
@json_option
def recall(file: str | None, k: int, embed: str, as_json: bool) -> None:
    """Measure how often search finds the answer, in a scratch store.

    Without FILE it runs a quick smoke test on invented data. FILE is LongMemEval or LoCoMo as published,
    and may be compressed with gzip or xz. Embedding all of LongMemEval takes hours; see --embed.
    """
    from tallboy_cli.bench import datasets, haystacks, probes, scratch
    from tallboy_cli.views import benchmarks

    with scratch.daemon(embed) as client:
        if file is None:
            _show(probes.run(client, k), benchmarks.show_probes, as_json)
            return
        with benchmarks.stages() as progress:
            result = haystacks.run(client, datasets.read(file), k, progress)
    _show(result, benchmarks.show_haystacks, as_json)


@click.command()
@click.argument("paths", nargs=-1, type=options.Path())
@click.option("--prompts", type=options.Path(), help="A file of prompts to replay, one a line.")
@click.option(
    "--price",
    type=options.Number(min=0),
    default=3.0,
    metavar="DOLLARS",
    help="The price of a million input tokens; 3 by default.",
)
@embed_option
@json_option
def tokens(paths: tuple[str, ...], prompts: str | None, price: float, embed: str, as_json: bool) -> None:
    """Compare the tokens that Tallboy adds to a turn with pasting your notes into every one.

    PATHS are workspaces or single files, as for index-workspace; they are read into a scratch store. The
    default is the working directory's notes, or invented ones if it has none.
    """
    from tallboy_cli.bench import scratch
    from tallboy_cli.bench import tokens as counting
    from tallboy_cli.views import benchmarks

    lines = [line for line in textfiles.read_text(prompts).splitlines() if line.strip()] if prompts else []
    if prompts and not lines:
        raise InvalidParams(f"{prompts} has no prompts.")
    notes = _notes(paths)
    with scratch.daemon(embed) as client:
        result = counting.run(client, notes, lines, price)
    _show(result, benchmarks.show_tokens, as_json)


def _notes(paths: tuple[str, ...]) -> list[str]:
    """The files that a host would load into every turn, as they were before any --stub."""
    from tallboy_agents.workspace.finding import find
    from tallboy_agents.workspace.stubs import NotesFile

    try:
        found = find(paths or [working_directory()])
    except InvalidParams:
        if paths:
            raise
        found = []
    notes = [NotesFile(file.path).text for file in found if file.may_stub and not file.leads_outside]
    if not notes:
        note("No notes files were found, so invented ones are used. Name yours to measure them.")
    return notes


def _show(result: R, render: Callable[[R], None], as_json: bool) -> None:
    import msgspec

    if as_json:
        say_json(msgspec.to_builtins(result))
    else:
        render(result)

"""The command that stores documents."""

from typing import Any

import click

from tallboy import words
from tallboy.errors import InvalidParams
from tallboy.wording import count, short_path
from tallboy_cli import inputs, options, progress
from tallboy_cli.api import Api, Json, api_command, placed
from tallboy_cli.folders import Selection
from tallboy_cli.terminal import is_interactive, note

NAMED_AS_SKIPPED = 5


@api_command()
@click.argument("paths", nargs=-1, type=options.Path(or_stream=True))
@click.option("--text", type=options.Name(), metavar="TEXT", help="Store this text rather than a file.")
@options.inferred_wing
@options.choice("--room", words.ROOMS, "The room, in place of the automatic one")
@click.option("--source", type=options.Source(), help="The document's name. The default is its path.")
def chunk(api: Api, paths: tuple[str, ...], text: str | None, wing: str | None, **params: Any) -> None:
    """Store files, folders or a text as verbatim drawers.

    Without PATHS or --text, or with -, it reads standard input. A document replaces its earlier version.
    In a folder, binaries, symbolic links, build output and what is hidden or vendored are skipped.
    With --json there is one result a line, for each file.
    """
    params |= placed(wing)
    if text is not None and paths:
        raise click.UsageError("Give paths or --text, not both.")
    if text is None and not paths and is_interactive():
        raise click.UsageError("Give a file, a folder or --text, or pipe a text in.")
    if paths in ((), ("-",)):
        _store(api, text=inputs.standard_input() if text is None else text, **params)
        return
    selection = Selection(paths)
    _note_skipped(selection.skipped)
    if not selection.files:
        raise InvalidParams(f"there is no text file to store in {', '.join(paths)}.")
    if len(selection.files) == 1:
        _store(api, path=selection.files[0], **params)
    elif params["source"] is not None:
        raise click.UsageError("--source names one document, but there are several files.")
    else:
        _store_files(api, selection.files, params)


def _store(api: Api, **params: Any) -> Json:
    result = progress.call(api, "Chunking", "chunk", **params)
    name = short_path(result["source"] or "The text")
    api.report(result, f"{name}: {_outcome([result])}; wing {result['wing']}, room {result['room']}")
    return result


def _store_files(api: Api, files: list[str], params: Json) -> None:
    results = []
    for file in files:
        try:
            results.append(_store(api, path=file, **params))
        except InvalidParams as error:
            if file not in str(error):
                raise  # The fault is in an option, so it would be the same for every file.
            note(str(error), "red")
    note(f"In all, from {count(len(results), 'file')}: {_outcome(results)}.", None)
    if failed := len(files) - len(results):
        raise InvalidParams(f"{count(failed, 'file')} could not be stored, as said above.")


def _outcome(results: list[Json]) -> str:
    def total(name: str) -> int:
        return sum(result[name] or 0 for result in results)

    parts = [
        f"{count(total('created'), 'drawer')} created",
        count(total("exact_duplicates"), "exact duplicate"),
    ]
    if any(result["near_duplicates"] is not None for result in results):
        parts.append(count(total("near_duplicates"), "near-duplicate"))
    if total("removed"):
        parts.append(f"{total('removed'):,} outdated removed")
    return ", ".join(parts)


def _note_skipped(skipped: dict[str, list[str]]) -> None:
    for reason, paths in skipped.items():
        more = f" and {len(paths) - NAMED_AS_SKIPPED:,} more" if len(paths) > NAMED_AS_SKIPPED else ""
        note(f"Skipped as {reason}: {', '.join(map(short_path, paths[:NAMED_AS_SKIPPED]))}{more}")

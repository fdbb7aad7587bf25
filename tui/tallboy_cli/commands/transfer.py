"""Commands that move whole histories in and out, and look after the store."""

import os
import shutil
import sys
from typing import Any, BinaryIO

import click

from tallboy import paths, staging, words
from tallboy.display import harmless, harmless_json
from tallboy.wording import count, counted, listed, short_path, size
from tallboy_cli.api import Api, Json, api_command
from tallboy_cli.calls import progress, reading
from tallboy_cli.console import inputs, options
from tallboy_cli.console.terminal import note, paint, say


@api_command("import")
@click.argument("path", type=options.Path())
@options.choice("--format", (*words.FORMATS, "dali", "tallboy"), "What PATH holds")
@options.wing("Put everything into this wing; . is the working directory's.")
def import_(api: Api, **params: Any) -> None:
    """Read a log, a folder, a chat export, a Dali database or a Tallboy export.

    Importing twice adds nothing.
    """
    result = progress.call(api, "Importing", "import", **params)
    added = listed(counted(result, "session", "message", "memory"))
    api.report(result, f"Imported {added}." if added else "Nothing new to import.")
    if result["erased"]:
        note(f"Erased {count(result['erased'], 'item')} here too, which the export says were forgotten.")
    if result["unparsed"]:
        note(f"{count(result['unparsed'], 'record')} could not be understood.")
    for problem in result["problems"]:
        note(problem, "red")


@api_command()
@click.argument("file", type=options.Path(or_stream=True), default="-")
@options.choice(
    "--format", ("jsonl", "markdown"), "The format, by default the one that can be imported again"
)
@options.wing()
@options.session()
@options.flag("--salvage", "From a damaged store: pass over what cannot be read.")
def export(api: Api, file: str, **params: Any) -> None:
    """Write what is stored to standard output, or to a new FILE.

    It holds everything, of every user, unless --user, --wing or --session narrows it.
    """
    params["all_users"] = not (api.user or params["wing"] or params["session"])
    status = api.call("status") if params["salvage"] else reading.caught_up(api, params)
    if file == "-":
        with _exported(api, params) as export:
            _print_export(export, markdown=params["format"] == "markdown")
    else:
        _report_written(api, _export_to(api, file, params))
    reading.note_backfill(status)


def _export_to(api: Api, path: str, params: Json) -> Json:
    written = progress.call(api, "Exporting", "export", path=path, **params)
    if written["lost"]:
        note(f"About {count(written['lost'], 'record')} could not be read.", "red")
    return written


def _exported(api: Api, params: Json) -> BinaryIO:
    """The export, open and already unlinked: however slow or short-lived the reader, no copy stays."""
    with staging.new_folder() as folder:
        path = os.path.join(folder, "export")
        _export_to(api, path, params)
        return open(path, "rb")


def _print_export(export: BinaryIO, markdown: bool) -> None:
    if not (markdown or sys.stdout.isatty()):
        shutil.copyfileobj(export, sys.stdout.buffer)
        return
    for line in export:
        text = line.decode(errors="replace")
        sys.stdout.write(harmless(text) if markdown else harmless_json(text.rstrip("\n")) + "\n")


def _report_written(api: Api, written: Json) -> None:
    api.report(written, f"Wrote {size(written['bytes'])} to {short_path(written['path'])}.")


@api_command()
@click.argument("file", type=options.Path())
def backup(api: Api, file: str) -> None:
    """Copy the running store to a new FILE. For the owner only."""
    status = api.call("status")
    _report_written(api, progress.call(api, "Copying", "backup", path=file))
    reading.note_backfill(status)


@api_command()
@options.flag("--embeddings", "Compute the vectors again too.")
def reindex(api: Api, embeddings: bool) -> None:
    """Rebuild every index from the stored text. For the owner only."""
    result = progress.call(api, "Reindexing", "reindex", embeddings=embeddings)
    vectors = " Their vectors follow in the background." if embeddings else ""
    api.report(result, f"Reindexed {count(result['items'], 'item')}.{vectors}")


@api_command()
@options.flag(
    "--absent", "Also ask for a text, unseen, and list the files of ours that hold it. It may be piped in."
)
def verify(api: Api, absent: bool) -> None:
    """Check the database, its indexes and every message. For the owner only.

    It exits 0 only when the store is sound and, with --absent, no file holds the text.
    """
    text = inputs.unseen("Text to look for") if absent else None
    status = api.call("status") if absent else None
    result = progress.call(api, "Verifying", "verify", absent=text)
    if status:
        reading.note_backfill(status)
    if found := result.get("found_in"):
        api.show(result, lambda _: say("\n".join(map(paint, [*found, *result["problems"]]))))
        raise click.ClickException(f"the text is in {count(len(found), 'file')} of ours. {_remedy(found)}")
    if result["ok"]:
        nowhere = " No file of ours holds the text." if absent else ""
        api.report(result, f"The store is sound: {count(result['messages'], 'message')} checked.{nowhere}")
        return
    api.show(result, lambda _: say("\n".join(paint(problem, "red") for problem in result["problems"])))
    raise click.ClickException(
        "the store is not sound. `tallboy reindex` mends the indexes; damaged text needs a backup."
    )


def _remedy(files: list[str]) -> str:
    """A search shows no audit query, so it may well find nothing in a store that is named."""
    store = paths.store_file()
    own = {name + suffix for name in (store, os.path.realpath(store)) for suffix in ("", "-wal")}
    remedies = []
    if own.intersection(files):
        remedies.append("`tallboy forget --text` erases it from the store, and from the audit log's queries.")
    if not own.issuperset(files):
        remedies.append("No erasure reaches a backup or an export: delete that yourself.")
    return " ".join(remedies)

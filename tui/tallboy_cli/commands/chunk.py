"""The command that stores documents, and which files of a folder are worth storing."""

import os
import stat
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import click

from tallboy import textfiles, words
from tallboy.errors import InvalidParams
from tallboy.wording import count, short_path
from tallboy_cli.api import Api, Json, api_command, placed
from tallboy_cli.calls import progress
from tallboy_cli.console import inputs, options
from tallboy_cli.console.terminal import is_interactive, note

VENDORED = frozenset(
    ("node_modules", "bower_components", "vendor", "third_party", "site-packages", "__pycache__", "Pods")
)
BUILT = frozenset(("build", "dist", "target"))
NAMED_AS_SKIPPED = 5


class _Selection:
    """The text files among some paths, and by reason what was left out.

    A file that is named itself must be usable, so that a mistake stores nothing.
    """

    def __init__(self, paths: tuple[str, ...]) -> None:
        self.skipped: dict[str, list[str]] = defaultdict(list)
        self.files = list(dict.fromkeys(file for path in paths for file in self._named(path)))

    def _named(self, path: str) -> Iterator[str]:
        if os.path.isdir(path):
            yield from self._walk(path)
        elif not os.path.exists(path):
            raise InvalidParams(f"{path} does not exist. To store words rather than a file, use --text.")
        elif reason := _unusable(path):
            raise InvalidParams(f"cannot store {path}: it is {reason}.")
        else:
            yield path

    def _walk(self, root: str) -> Iterator[str]:
        def unreadable(error: OSError) -> None:
            self.skipped["unreadable"].append(error.filename)

        for folder, folders, files in os.walk(root, onerror=unreadable):
            folders[:] = [name for name in sorted(folders) if self._keep(os.path.join(folder, name))]
            yield from filter(self._keep, (os.path.join(folder, name) for name in sorted(files)))

    def _keep(self, path: str) -> bool:
        if reason := _unwanted(path):
            self.skipped[reason].append(path)
        return not reason


def _unwanted(path: str) -> str | None:
    name = os.path.basename(path)
    if name.startswith("."):
        return "hidden"
    if os.path.islink(path):
        return "a symbolic link"
    if not os.path.isdir(path):
        return _unusable(path)
    if name in VENDORED or os.path.exists(os.path.join(path, "pyvenv.cfg")):
        return "vendored"
    return "build output" if name in BUILT else None


def _unusable(path: str) -> str | None:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return "not a regular file"
        with open(path, "rb") as file:
            sample = file.read(textfiles.SAMPLE_BYTES)
    except OSError:
        return "unreadable"
    if textfiles.is_binary(sample):
        return "binary"
    if status.st_size > textfiles.MAX_FILE_BYTES:
        return f"larger than {textfiles.MAX_FILE_BYTES >> 20} MB"
    if status.st_size > len(sample):
        return None
    if not (encoding := textfiles.encoding_of(sample)):
        return "in an encoding that cannot be told"
    return None if sample.decode(encoding, "replace").strip() else "empty"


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
    selection = _Selection(paths)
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

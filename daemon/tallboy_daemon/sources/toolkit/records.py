"""For logs that are not read by the line: database rows and whole JSON documents."""

from collections.abc import Iterator
from contextlib import contextmanager
from json import JSONDecodeError
from pathlib import Path
from typing import Any, Unpack

from tallboy.words import Role
from tallboy_daemon.sources.base import BATCH_BYTES, Batch, Cursor, Unreadable
from tallboy_daemon.sources.toolkit.decoding import BAD_RECORD, loads, loads_or
from tallboy_daemon.sources.toolkit.lines import Details, LineParser
from tallboy_daemon.sources.toolkit.streams import open_log, read_all

MAX_DOCUMENT_BYTES = 256 << 20
"""A JSON file that its agent rewrites whole is held in memory, so a larger one is refused."""


class RecordParser(LineParser):
    """A parser that is handed decoded records, of any number of sessions."""

    _held = 0

    @contextmanager
    def one_record(self) -> Iterator[None]:
        """A surprise in the block costs only that record."""
        try:
            yield
        except BAD_RECORD:
            self.unparsed += 1

    @contextmanager
    def counting(self, new: bool) -> Iterator[None]:
        """Records that are read again for their updates have been counted already."""
        counts = self.noise, self.unparsed
        yield
        if not new:
            self.noise, self.unparsed = counts

    def take(self, record: Any) -> None:
        with self.one_record():
            self.parse(record)

    def say(self, key: str, role: Role, text: str, **details: Unpack[Details]) -> None:
        super().say(key, role, text, **details)
        self._held += len(text or "")

    @property
    def full(self) -> bool:
        return self._held >= BATCH_BYTES

    def take_batch(self, position: Cursor) -> Batch:
        self._held = 0
        return super().take_batch(position)


def from_start(batches: Iterator[Batch], restarted: bool = True) -> Iterator[Batch]:
    """Marks the first batch of a reading whose counts replace the earlier ones."""
    for batch in batches:
        batch.restarted, restarted = restarted, False
        yield batch


def read_document(path: Path, shape: type, encoding: str = "utf-8") -> Any:
    """A whole JSON file, which must be an instance of `shape`."""
    with open_log(path) as file:
        data = read_all(file, MAX_DOCUMENT_BYTES)
    try:
        document: object = loads(data if encoding == "utf-8" else data.decode(encoding, "replace"))
    except BAD_RECORD as error:
        where = f" ({error})" if isinstance(error, JSONDecodeError) else ""  # It gives a place, and no text.
        problem = f"{path.name} is not complete, valid JSON{where}; it is read again when it changes"
        raise Unreadable(problem) from None
    if not isinstance(document, shape):
        raise Unreadable(f"{path.name} is JSON of another format")
    return document


def optional_document(path: Path) -> dict[str, Any]:
    """A file that only adds detail to a log. The log is still read if this is missing or damaged."""
    try:
        return dict(read_document(path, dict))
    except (OSError, Unreadable):
        return {}


def optional_list(path: Path) -> list[Any]:
    """As `optional_document`, for an array."""
    try:
        return list(read_document(path, list))
    except (OSError, Unreadable):
        return []


def index_entry(index: Path, field: str, name: str) -> dict[str, Any]:
    """What an agent's optional list of its sessions says of one."""
    return next(
        (each for each in optional_list(index) if isinstance(each, dict) and each.get(field) == name), {}
    )


def list_in(document: dict[str, Any], field: str, path: Path) -> list[Any]:
    if not isinstance(listed := document.get(field), list):
        raise Unreadable(f"{path.name} is JSON of another format")
    return listed


def whole_lines(
    path: Path, *, finished: bool = False, containing: str = ""
) -> tuple[list[dict[str, Any]], int]:
    """For JSONL whose lines mean something only together: its objects, and how many lines are damaged."""
    with open_log(path) as file:
        *lines, last = read_all(file, MAX_DOCUMENT_BYTES).split(b"\n")
    if finished or loads_or(last, {}):
        lines.append(last)
    wanted = containing.encode(errors="replace")
    records: list[dict[str, Any]] = [loads_or(line, {}) for line in lines if line.strip() and wanted in line]
    return list(filter(None, records)), records.count({})

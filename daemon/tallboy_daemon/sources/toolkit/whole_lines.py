"""For a JSONL file whose lines mean something only together."""

from pathlib import Path
from typing import Any

from tallboy_daemon.sources.toolkit.decoding import loads_or
from tallboy_daemon.sources.toolkit.records import MAX_DOCUMENT_BYTES
from tallboy_daemon.sources.toolkit.streams import open_log, read_all


def whole_lines(
    path: Path, *, finished: bool = False, containing: str = ""
) -> tuple[list[dict[str, Any]], int]:
    """The objects of a JSONL file, and how many of its lines are damaged. The last may still be growing."""
    with open_log(path) as file:
        *lines, last = read_all(file, MAX_DOCUMENT_BYTES).split(b"\n")
    if finished or loads_or(last, {}):
        lines.append(last)
    wanted = containing.encode(errors="replace")
    records: list[dict[str, Any]] = [loads_or(line, {}) for line in lines if line.strip() and wanted in line]
    return list(filter(None, records)), records.count({})

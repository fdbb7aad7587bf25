"""Reads an export's lines, checks them, and makes them ready for the store. It blocks."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from tallboy.settings import Settings
from tallboy_daemon.recording.chunking import Chunker, cut, rooms_of, whole
from tallboy_daemon.runtime import times
from tallboy_daemon.sources.base import Unreadable
from tallboy_daemon.sources.toolkit.decoding import loads, nesting
from tallboy_daemon.sources.toolkit.streams import MAX_LINE_BYTES, LineStream, open_log
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.exchange import records
from tallboy_daemon.store.exchange.contents import CutMessage
from tallboy_daemon.store.exchange.merge_memories import CutMemory
from tallboy_daemon.store.exchange.receiving import Ready
from tallboy_daemon.store.exchange.records import Content, Drawer, End, Header
from tallboy_daemon.store.tables import texts
from tallboy_daemon.store.tables.items import Chunk
from tallboy_daemon.store.tables.memories import NewMemory
from tallboy_daemon.store.tables.messages import ChunkedText, NewMessage
from tallboy_daemon.text import words

MAX_METADATA_DEPTH = 200
MAX_OVERLAP = 4
"""Drawers that hold a text more often than this are cut anew, so that a small file cannot fill the disk."""

Line = Header | Content | End

_LINE: msgspec.json.Decoder[Line] = msgspec.json.Decoder(Line)


class Outline(Struct):
    header: Header
    cutoffs: list[records.Cutoff]


def check(path: Path) -> Outline:
    """Go through the whole file, so that nothing of a faulty one is imported."""
    header: Header | None = None
    cutoffs, ended, number = [], False, 0
    for lines, _ in _numbered_lines(path):
        for number, line in lines:
            if ended:
                raise Unreadable(
                    f"line {number}: it follows the export's end; import joined files one by one"
                )
            if (header is None) != isinstance(line, Header):
                raise Unreadable(f"line {number}: an export has one header, on its first line")
            if isinstance(line, Header):
                header = line
            elif isinstance(line, records.Cutoff):
                cutoffs.append(line)
            ended = isinstance(line, End)
    if not (header and ended):
        raise Unreadable(
            f'line {number}: the export is cut short here. To import what it has, add the line {{"record":"end"}}'
        )
    return Outline(header, cutoffs)


def batches(path: Path, chunker: Chunker, settings: Settings) -> Iterator[tuple[list[Ready], int]]:
    """About a megabyte at a time, with the offset reached."""
    for lines, offset in _numbered_lines(path):
        content = [line for _, line in lines if not isinstance(line, Header | End)]
        yield [ready(record, chunker, settings) for record in content], offset


def erasures(path: Path) -> Iterator[list[Ready]]:
    """The tombstones of what was erased altogether, wherever they stand."""
    for lines, _ in _numbered_lines(path, b'"erased"'):
        yield [t for _, t in lines if isinstance(t, records.Tombstone) and t.kind == "erased" and not t.ends]


def _numbered_lines(path: Path, holding: bytes = b"") -> Iterator[tuple[list[tuple[int, Line]], int]]:
    with open_log(path) as file:
        stream, first = LineStream(file), 1
        for lines in stream:
            yield (
                _decoded([line if line is None or holding in line else b"" for line in lines], first),
                stream.offset,
            )
            first += len(lines)
        yield _decoded([stream.rest], first), stream.offset


def _decoded(lines: list[bytes | None], first: int) -> list[tuple[int, Line]]:
    found = []
    for number, line in enumerate(lines, first):
        try:
            if line is None:
                raise Unreadable(f"it is longer than the limit of {MAX_LINE_BYTES >> 20} MB")
            if line.removeprefix("\ufeff".encode()).strip():
                if fault := beyond_limits(record := loads(line, _LINE)):
                    raise Unreadable(fault)
                found.append((number, record))
        except (Unreadable, msgspec.ValidationError) as error:
            raise Unreadable(f"line {number}: {str(error)[:200]}") from None
        except RecursionError:
            raise Unreadable(f"line {number}: it is nested too deeply") from None
        except ValueError:
            raise Unreadable(f"line {number}: it is not JSON, or is cut short") from None
    return found


def beyond_limits(line: Line) -> str | None:
    if isinstance(line, Header) and line.format != records.FORMAT:
        return f"it has format {line.format}, and this Tallboy reads {records.FORMAT}; upgrade it"
    if isinstance(line, records.Memory) and nesting(line.metadata) > MAX_METADATA_DEPTH:
        return f"its metadata is nested deeper than {MAX_METADATA_DEPTH} levels"
    return None


def ready(record: Content, chunker: Chunker, settings: Settings) -> Ready:
    if isinstance(record, records.Message | records.Memory):
        record.source = record.source and chunker.clean_source(record.source)
    if isinstance(record, records.Message):
        record.sightings = list(map(chunker.clean_source, record.sightings))
        return _message(record, chunker, settings)
    if isinstance(record, records.Memory):
        return _memory(record, chunker)
    if isinstance(record, records.Session):
        record.title = record.title and chunker.clean(record.title)
        record.branches = [(since, chunker.clean(name)) for since, name in record.branches]
    elif isinstance(record, records.Identity):
        record.text = chunker.clean(record.text)
    return record


def _message(record: records.Message, chunker: Chunker, settings: Settings) -> CutMessage:
    text, drawers, time = chunker.clean(record.text), record.drawers, times.from_datetime(record.time)
    if text != record.text or not drawers or sum(d.end - d.start for d in drawers) > MAX_OVERLAP * len(text):
        record.text = text
        record.drawers = _cut_anew(record, settings)
    parts = [text[drawer.start : drawer.end] for drawer in record.drawers]
    chunks = [
        Chunk(part, texts.fnv1a(part), indexed, drawer.room, drawer.start)
        for drawer, part, indexed in zip(record.drawers, parts, words.all_indexed(parts), strict=True)
    ]
    record.commits = [hash for hash in record.commits if chunker.clean(hash) == hash]
    for change in record.changes:
        change.path, change.change_type = chunker.clean(change.path), chunker.clean(change.change_type)
    if record.session is not None and not record.turns:
        record.turns = [records.Turn(record.session, record.wing, time * 1000)]
    embed = record.role is None or record.role in settings.embedding.roles
    body = ChunkedText(keys.digest(text), len(text), chunks)
    return CutMessage(
        record, NewMessage(0, body, time, embed, record.role, record.inherited, record.subagent)
    )


def _cut_anew(record: records.Message, settings: Settings) -> list[Drawer]:
    archived = any(drawer.archived for drawer in record.drawers)
    windows = cut(record.text, settings.chunking)
    rooms = rooms_of(windows, record.role)
    return [
        Drawer(number, start, start + len(part), rooms[number], archived)
        for number, (start, part) in enumerate(windows)
    ]


def _memory(record: records.Memory, chunker: Chunker) -> CutMemory:
    new = NewMemory(
        chunk=whole(chunker.clean(record.text), record.room),
        type=record.type,
        summary=record.summary and chunker.clean(record.summary),
        tags=list(dict.fromkeys(map(chunker.clean, record.tags))),
        metadata=chunker.clean_json(record.metadata),
        pinned=record.pinned,
        uid=record.id,
        time=times.from_datetime(record.time),
        salience=record.salience,
    )
    return CutMemory(record, new)

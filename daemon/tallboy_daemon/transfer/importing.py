"""Imports a file or a folder, each file in the format that it is found to have."""

import asyncio
import os
import re
from functools import partial
from json import JSONDecodeError
from pathlib import Path
from typing import Literal

from msgspec import Struct

from tallboy import paths
from tallboy.errors import InvalidParams
from tallboy_daemon.recording import admission, former_formats, roots
from tallboy_daemon.recording.ahead import Queued, ReadAhead
from tallboy_daemon.recording.batches import Order
from tallboy_daemon.recording.preparing import Prepared
from tallboy_daemon.recording.roots import AUTO, Root
from tallboy_daemon.runtime import projects
from tallboy_daemon.sources import registry
from tallboy_daemon.sources.base import Source, Unreadable, cause
from tallboy_daemon.sources.formats.text import split_turns
from tallboy_daemon.sources.toolkit.database import has_columns, is_database
from tallboy_daemon.sources.toolkit.decoding import BAD_RECORD, head_records, loads
from tallboy_daemon.sources.toolkit.streams import HEAD_BYTES, read_head
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import messages, sessions, wings
from tallboy_daemon.transfer import dali, merging
from tallboy_daemon.transfer.job import Job

Format = Source | Literal["dali", "tallboy"]

_FORMATS: dict[str, Format] = {"dali": "dali", "tallboy": "tallboy", **registry.SOURCES}
_TEXT, _JSONL = registry.SOURCES["text"], registry.SOURCES["jsonl"]
_REFORMATTED_EXPORT = re.compile(rb'[\s\[]*\{[^{}]*"record":\s*"tallboy"')


class Found(Struct):
    path: str
    format: Format
    size: int


def _one_file(path: str, named: str) -> Found:
    try:
        head = read_head(Path(path))
        if not head.strip() and not os.path.exists(f"{path}-wal"):
            raise InvalidParams(f"{path} is empty")
        if is_database(head) and has_columns(Path(path), "tombstones", "uid"):
            raise InvalidParams(
                f"{path} is a Tallboy store, which is restored, not imported: docs/transfer.md#backup has the steps"
            )
        if not (format := _detect(Path(path), head) if named == AUTO else _FORMATS[named]):
            raise InvalidParams(
                f"{path} is not a log, transcript, chat export, Dali database or Tallboy export"
                f"{_json_fault(path, head)}. If it is one, name its `format` (--format); "
                "to store it as a document, use `chunk`."
            )
        return Found(path, format, os.path.getsize(path))
    except (OSError, Unreadable) as error:
        raise InvalidParams(f"cannot read {path}: {cause(error)}") from error


def _json_fault(path: str, head: bytes) -> str:
    """Such as a comment or a code fence, in a file that is named as JSON."""
    if ".json" in Path(path).name.lower() and not any(head_records(head.partition(b"\n")[0])):
        try:
            loads(head)
        except JSONDecodeError as error:
            if not error.pos or len(head) < HEAD_BYTES // 2:  # A longer head may be cut off.
                return f", nor valid JSON ({error})"
        except BAD_RECORD:
            return ", nor valid JSON"
    return ""


def _files_in(job: Job, path: str, named: str) -> list[Found]:
    """A source's own pruning assumes that the walk starts at its root, so every folder is entered."""
    excluded = (*job.settings.recording.exclude, paths.data_folder())
    left_out = list(map(roots.absolute, excluded))
    found, problems = [], dict[str, str]()
    for each in roots.walk(Root(path, AUTO), path, problems):
        try:
            if any(projects.is_within(each, above) for above in left_out):
                continue
            if format := _among_others(Path(each), named):
                found.append(Found(each, format, os.path.getsize(each)))
        except (OSError, Unreadable) as error:
            problems[each] = cause(error)
    job.problems += [f"{each}: {problem}" for each, problem in problems.items()]
    if not found:
        wanted = "log, transcript or export" if named == AUTO else f"file in the format {named}"
        raise InvalidParams("; ".join([f"{path} holds no {wanted} that can be read", *job.problems[:3]]))
    return _without_notes(job, _without_snapshots(job, found)) if named == AUTO else found


def _detect(path: Path, head: bytes) -> Format | None:
    if is_database(head) and has_columns(path, "memories", "content", "session_id", "project", "archived"):
        return "dali"
    if next(head_records(head), {}).get("record") == "tallboy":
        return "tallboy"
    if _REFORMATTED_EXPORT.match(
        head
    ):  # It would pass for anyone's list of messages, without users or erasures.
        raise Unreadable("it is a Tallboy export that was reformatted; put one record on each line")
    return registry.detect(path)


def _among_others(path: Path, named: str) -> Format | None:
    """The format of a file that nobody named. Any source file would pass for text, so its name must fit too."""
    wanted = None if named == AUTO else _FORMATS[named]
    if isinstance(wanted, Source) and wanted.matches(path):
        return wanted
    format = _detect(path, read_head(path))
    if format is _TEXT and not _TEXT.matches(path):
        return None
    return format if wanted in (None, format) else None


def _without_notes(job: Job, found: list[Found]) -> list[Found]:
    """Agents keep notes and tool output beside their logs. There, text counts only if it has speakers."""
    if all(each.format is _TEXT for each in found):
        return found
    notes = {each.path for each in found if each.format is _TEXT and not _has_speakers(each.path)}
    return _left_out(job, found, notes, "text files that name no speakers", "text")


def _without_snapshots(job: Job, found: list[Found]) -> list[Found]:
    """Beside an agent's logs, a JSON list of messages is a checkpoint that repeats one of them."""
    if not any(isinstance(each.format, Source) and each.format not in (_TEXT, _JSONL) for each in found):
        return found
    lists = {each.path for each in found if each.format is _JSONL and each.path.endswith(".json")}
    return _left_out(job, found, lists, "JSON lists of messages beside an agent's logs", "jsonl")


def _left_out(job: Job, found: list[Found], unwanted: set[str], what: str, format: str) -> list[Found]:
    if unwanted:
        job.problems.append(
            f"{what} were left out ({len(unwanted)}, such as {min(unwanted)}); the format `{format}` reads them"
        )
    return [each for each in found if each.path not in unwanted]


def _has_speakers(path: str) -> bool:
    return any(turn.role != "user" for turn in split_turns(read_head(Path(path)).decode(errors="replace")))


async def _order(job: Job, path: str, source: Source, *, detected: bool) -> Order:
    if detected:
        source = await former_formats.as_before(job.store, job.visibility.user, source, path)
    # The owner's import sorts OpenClaw's sessions by user, as recording does.
    user = None if job.visibility.is_owner else job.visibility.user
    return Order(source=source, path=path, user=user, wing=job.wing)


async def _read_log(job: Job, ahead: ReadAhead) -> None:
    """The next one, as the recorder would, but without keeping a cursor."""
    understood, unparsed = False, 0
    while part := (queued := await ahead.first()).take():
        batch, prepared = part
        job.meter.reach(batch.cursor.get("offset", 0))
        job.tally.unparsed += batch.unparsed
        unparsed += batch.unparsed
        understood |= any(conversation.messages for conversation in prepared)
        if job.visibility.hidden:
            prepared = await job.store.read(partial(_outside_hidden, job, prepared))
        for outcome in await job.reader.commit(prepared):
            job.tally.messages += outcome.recorded
            if outcome.recorded or outcome.new_session:
                job.tally.sessions.add((outcome.user, outcome.session))
        job.tally.refused += await job.store.read(partial(_count_refused, prepared))
    if unparsed and not understood and queued.order:
        raise Unreadable(f"nothing in it was understood as {queued.order.source.agent}")


def _count_refused(prepared: list[Prepared], db: Db) -> int:
    uids = [each.uid for conversation in prepared for each in conversation.messages]
    stored = messages.known(db, uids)
    return sum(uid not in stored for uid in uids)


def _outside_hidden(job: Job, prepared: list[Prepared], db: Db) -> list[Prepared]:
    def wing(each: Prepared) -> int | None:
        session = sessions.named(db, each.user, each.session)
        return sessions.wing_of(db, session) or wings.find(db, each.user, admission.place(db, each))

    visible = [each for each in prepared if wing(each) not in job.visibility.hidden]
    job.tally.walled |= len(visible) < len(prepared)
    return visible


async def run(job: Job, path: str, format: str) -> None:
    """A file that fails is a problem of the job, unless it was named and gave nothing: that is an error."""
    if is_folder := os.path.isdir(path):
        files = await asyncio.to_thread(_files_in, job, path, format)
    else:
        files = [await asyncio.to_thread(_one_file, path, format)]
    job.meter.total = sum(each.size for each in files)
    ahead = ReadAhead(job.settings, job.reader.chunker)
    for rank, each in enumerate(files):
        if isinstance(each.format, Source):
            begin = partial(_order, job, each.path, each.format, detected=format == AUTO)
            ahead.add(Queued(each.path, rank, each.size, begin))
    try:
        for each in files:
            try:
                with job.meter.part(each.size):
                    await _read(job, each, ahead)
            except (OSError, Unreadable) as error:
                problem = f"{each.path}: {cause(error)}"
                if not (is_folder or job.tally.messages or job.tally.memories):
                    raise InvalidParams(f"cannot import {problem}") from error
                job.problems.append(problem)
    finally:
        await ahead.stop_workers()


async def _read(job: Job, found: Found, ahead: ReadAhead) -> None:
    if found.format == "dali":
        await dali.read(job, found.path)
    elif found.format == "tallboy":
        await merging.read(job, found.path)
    else:
        queued = await ahead.first()
        try:
            await _read_log(job, ahead)
        finally:
            ahead.remove(queued)

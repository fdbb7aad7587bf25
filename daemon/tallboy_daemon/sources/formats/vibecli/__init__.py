"""VibeCLI: a database with each run's task and summary, and trace files with everything between."""

from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path

from tallboy_daemon.sources.base import Batch, Cursor, Source
from tallboy_daemon.sources.formats.vibecli.runs import TRACE, Runs
from tallboy_daemon.sources.formats.vibecli.turns import VibeParser
from tallboy_daemon.sources.toolkit.database import (
    Database,
    Tail,
    has_columns,
    is_database,
    open_database,
    write_ahead_log,
)
from tallboy_daemon.sources.toolkit.records import from_start, read_document
from tallboy_daemon.sources.toolkit.streams import read_head

DATABASE = "sessions.db"


class VibeCli(Source):
    agent = "vibecli"
    version = 2

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        return [home / ".vibecli"]

    def descends(self, folder: Path) -> bool:
        return folder.name == "traces"

    def matches(self, path: Path) -> bool:
        return path.name == DATABASE or path.name.endswith(TRACE)

    def recognises(self, path: Path, head: bytes) -> bool:
        if is_database(head):
            return has_columns(path, "sessions", "task", "started_at") and has_columns(
                path, "messages", "role"
            )
        listed = head.lstrip().startswith(b"[") and b'"role"' in head
        return listed and (path.name.endswith(TRACE) or b"<tool_call name=" in head)

    def companions(self, path: Path) -> list[Path]:
        return [] if path.name.endswith(TRACE) else [write_ahead_log(path)]

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        if path.name == DATABASE or (path.suffix != ".json" and is_database(read_head(path))):
            return _read_database(path, cursor or {})
        return from_start(_read_trace(path))


def _read_trace(path: Path) -> Iterator[Batch]:
    session = path.name.removesuffix(TRACE).removesuffix(".json")
    trace = read_document(path, list)
    beside = path.parent.parent / DATABASE
    with open_database(beside) if beside.is_file() else nullcontext() as database:
        parser = VibeParser(path, {})
        parser.parse(Runs(path.parent, database, {session: trace}).run(session))
    yield parser.take_batch({})


def _read_database(path: Path, cursor: Cursor) -> Iterator[Batch]:
    with open_database(path) as database:
        tail = Tail(database, "messages", ("session_id", "created_at"), cursor.get("messages"))
        finished = cursor.get("finished", 0) if tail.position else 0
        yield from from_start(_changed_runs(path, database, tail, finished), not tail.position)


def _changed_runs(path: Path, database: Database, tail: Tail, finished: int) -> Iterator[Batch]:
    """Each run with new rows, or newly finished, is read whole: its trace gives the order."""
    parser = VibeParser(path, {})
    earlier = {"messages": tail.marks, "finished": finished}
    sessions = {row["session_id"]: True for rows in tail.pages("session_id") for row in rows}
    if "finished_at" in database.columns("sessions"):
        sql = "SELECT id, CAST(finished_at AS INTEGER) AS time FROM sessions WHERE finished_at > ?"
        for row in database.rows(sql, finished):
            sessions.setdefault(row["id"], False)
            finished = max(finished, row["time"])
    for session, has_new_rows in sessions.items():
        with parser.one_record():
            run = Runs(path.parent / "traces", database).run(str(session))
            with parser.counting(has_new_rows and not run.traced):
                parser.parse(run)
        if parser.full:
            yield parser.take_batch(earlier)
    yield parser.take_batch({"messages": tail.marks, "finished": finished})

"""VibeCLI: a database with each run's task and summary, and trace files with everything between."""

import re
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path

from tallboy_daemon.sources.base import Batch, Cursor, Source
from tallboy_daemon.sources.formats.vibecli.runs import TRACE, Run, Runs, Turn
from tallboy_daemon.sources.toolkit.content import text_of
from tallboy_daemon.sources.toolkit.database import (
    Database,
    Row,
    Tail,
    has_columns,
    is_database,
    open_database,
    write_ahead_log,
)
from tallboy_daemon.sources.toolkit.lines import Flags
from tallboy_daemon.sources.toolkit.records import RecordParser, from_start, read_document
from tallboy_daemon.sources.toolkit.steps import Status
from tallboy_daemon.sources.toolkit.streams import read_head
from tallboy_daemon.sources.toolkit.tools import is_own_tool

_CALL = re.compile(r'\n*<tool_call name="([^"]*)">(.*?)(?:</tool_call>\n*|\Z)', re.DOTALL)
_ARGUMENT = re.compile(r"<(\w+)>(.*?)</\1>", re.DOTALL)
_RESULT = re.compile(r"[✅❌]\W{0,3}Tool\b(?: `([^`]*)`)?")
_NUDGES = (
    "You did not call a tool", "That turn was only reasoning", "You still have", "[Hook context]",
    "IMPORTANT: the build/check failed", "[Post-hook context]", "[Verifier nits]", "❌ Verifier", "REFUSED:",
    "REVERTED:",
)  # fmt: skip
FOLDER, DATABASE = ".vibecli", "sessions.db"


class VibeParser(RecordParser):
    """Tool calls are elements in a reply, and results and nudges come back as the user."""

    _calls = _results = 0
    """Calls have no ids, so a reply's calls and their results are paired by their order."""

    def parse(self, record: Run) -> None:
        self.session, self.cwd = record.session, record.cwd
        self.branch = record.branch
        self.conversation.title = record.title
        self.set_time(record.started)
        last = len(record.turns) - 1
        for index, turn in enumerate(record.turns):
            if index == last and turn.role == "assistant":
                self._steps(record.steps)
            self.set_time(turn.time)
            before = len(self.conversation.messages)
            self._turn(turn, record.subagent)
            for message in self.conversation.messages[before:]:
                message.lineage = turn.lineage and turn.lineage + message.key.removeprefix(turn.key)
                if record.copy_of and turn.inherited:
                    message.former_key = f"{record.session}:{message.key.partition(':')[2]}"
        if not record.turns or record.turns[-1].role != "assistant":
            self._steps(record.steps)

    def _turn(self, turn: Turn, subagent: bool) -> None:
        flags: Flags = {"key_from_text": True, "inherited": turn.inherited}
        result = _RESULT.match(turn.text)
        if turn.role == "assistant":
            self._reply(turn, flags)
        elif turn.role not in ("user", "tool"):
            self.unparsed += 1
        elif turn.text.startswith(_NUDGES):
            if turn.text.startswith(("REFUSED:", "REVERTED:")):
                self.note_ending(self._answered(), Status(stopped=True))
            self.noise += 1
        elif result or turn.role == "tool":
            call_id = self._answered()
            if result and is_own_tool(result[1] or ""):
                self.noise += 1
            else:
                self.say_result(turn.key, turn.text, call_id, Status(turn.text.startswith("❌")), **flags)
        else:
            self.say(turn.key, "brief" if subagent else "user", turn.text, **flags)

    def _answered(self) -> str:
        self._results += 1
        return str(min(self._results, self._calls) - 1)

    def _reply(self, turn: Turn, flags: Flags) -> None:
        first, *rest = _CALL.split(turn.text)
        self._calls, self._results = len(rest) // 3, 0
        self.say(turn.key, "assistant", first, **flags)
        for index, (name, body, after) in enumerate(zip(rest[0::3], rest[1::3], rest[2::3], strict=True)):
            arguments = body if _ARGUMENT.sub("", body).strip() else dict(_ARGUMENT.findall(body))
            self.say_call(f"{turn.key}:{index}", name, arguments, str(index), **flags)
            self.say(f"{turn.key}:{index}:after", "assistant", after, **flags)

    def _steps(self, steps: list[Row]) -> None:
        for index, step in enumerate(steps):
            with self.one_record():
                key = f"{self.session}:step:{index}"
                self.set_time(step.get("created_at") or step.get("timestamp"))
                self.say_call(key, step.get("tool_name") or step["tool"], step.get("input_summary"), key)
                status = Status(None if step.get("success") is None else not step["success"])
                self.say_result(f"{key}:result", text_of(step.get("output")), key, status)


class VibeCli(Source):
    agent = "vibecli"
    version = 2

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        return [home / FOLDER]

    def descends(self, folder: Path) -> bool:
        return folder.name == "traces"

    def matches(self, path: Path) -> bool:
        return path.name == DATABASE or path.name.endswith(TRACE)

    def recognises(self, path: Path, head: bytes) -> bool:
        if is_database(head):
            has_runs = has_columns(path, "sessions", "task", "started_at")
            return has_runs and has_columns(path, "messages", "role")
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
    traces, usual = path.parent, Path.home() / FOLDER / "traces"
    if not (traces.parent / DATABASE).is_file() and Runs(usual, None, {session: trace}).has_original(session):
        traces = usual  # A copy gets the keys of its original.
    beside = traces.parent / DATABASE
    with open_database(beside) if beside.is_file() else nullcontext() as database:
        parser = VibeParser(path, {})
        parser.parse(Runs(traces, database, {session: trace}).run(session))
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

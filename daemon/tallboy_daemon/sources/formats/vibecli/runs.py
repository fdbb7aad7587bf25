"""Merges what the database and the traces hold of a run, so that either gives the same keys.

Traces have no ids and can shrink, so a key is the session that first said a text, the text's digest, and
which repetition it is.
"""

import re
from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tallboy_daemon.sources.toolkit.content import epoch_ms
from tallboy_daemon.sources.toolkit.database import Database, Row
from tallboy_daemon.sources.toolkit.decoding import head_records, string
from tallboy_daemon.sources.toolkit.records import optional_document, optional_list
from tallboy_daemon.sources.toolkit.text_keys import digest

TRACE = "-messages.json"
MAX_RESUMED_DEPTH = 100

_MASK = re.compile(r"\[REDACTED[^\]]*\]|\*{3,}")
_SUMMARY = re.compile(
    r'<tool_call name="task_complete">\s*<summary>(.*?)</summary>\s*</tool_call>\s*\Z', re.DOTALL
)


class Turn(Struct):
    role: str
    text: str
    time: int | None = None
    key: str = ""
    inherited: bool = False
    lineage: str | None = None


class Run(Struct, kw_only=True):
    session: str
    turns: list[Turn]
    steps: list[Row]
    """Abridged tool steps, given only for a finished run that left no trace of its messages."""
    traced: bool
    cwd: str | None
    branch: str | None
    title: str | None
    started: int | None
    subagent: bool
    copy_of: str | None


class Runs:
    def __init__(
        self, traces: Path, database: Database | None, loaded: dict[str, list[Any]] | None = None
    ) -> None:
        self._traces, self._database, self._loaded = traces, database, loaded or {}

    def run(self, session: str) -> Run:
        details, turns = self._details(session), self._turns(session, ())
        traced, original = bool(self._trace(session)), self._original(session)
        context = optional_document(self._file(original or session, "-context.json"))
        return Run(
            session=session,
            turns=turns,
            steps=self._steps(session) if details.get("finished_at") and not traced else [],
            traced=traced,
            branch=string(context.get("git_branch")),
            cwd=string(context.get("workspace_root")) or string(details.get("project_path")),
            title=string(details.get("task")),
            started=epoch_ms(details.get("started_at")) or epoch_ms(_started(session)),
            subagent=bool(details.get("depth")) and not any(turn.inherited for turn in turns),
            copy_of=original,
        )

    def has_original(self, session: str) -> bool:
        """Whether a trace that was loaded from elsewhere is a copy of one in this folder."""
        namesake = _read_trace(self._file(session, TRACE))
        return _agree(self._trace(session), namesake) or self._original(session) is not None

    def _turns(self, session: str, descendants: tuple[str, ...]) -> list[Turn]:
        turns = _merged(self._trace(session), self._rows(session))
        parent = string(self._details(session).get("parent_session_id"))
        parent = parent or self._original(session) or self._resumed(session)
        if parent and parent not in descendants and len(descendants) < MAX_RESUMED_DEPTH:
            _inherit(turns, self._turns(parent, (*descendants, session)))
        seen: Counter[str] = Counter()
        for turn in turns:
            if not turn.inherited:
                seen[name := digest(f"{turn.role}:{turn.text.strip()}")] += 1
                turn.key = f"{session}:{name}:{seen[name]}"
        # A task may be given again, but with the same first reply it is this run under another name.
        opening = _opening_of(trace) if len(trace := self._trace(session)) > 1 else None
        for turn in turns if opening else ():
            turn.lineage = ":".join([str(opening), *turn.key.rsplit(":", 2)[1:]])
        return turns

    def _original(self, session: str) -> str | None:
        """If the name is no run's id, the run whose trace this is a copy of."""
        if _started(session) or self._details(session) or len(said := self._trace(session)) < 2:
            return None
        for path in sorted(self._traces.glob(f"*{TRACE}")):
            name = path.name.removesuffix(TRACE)
            if _started(name) and _opening(path) == _opening_of(said) and _agree(said, self._trace(name)):
                return name
        return None

    def _resumed(self, session: str) -> str | None:
        """The latest earlier run whose whole trace this one begins with."""
        said = self._trace(session)
        if sum(turn.role == "user" and not turn.text.startswith(("✅", "❌")) for turn in said) < 2:
            return None
        names = (path.name.removesuffix(TRACE) for path in self._traces.glob(f"*{TRACE}"))
        for name in sorted((n for n in names if _started(n) < _started(session)), key=_started, reverse=True):
            if _opening(self._file(name, TRACE)) == _opening_of(said):
                earlier = self._trace(name)
                if 1 < len(earlier) < len(said) and said[: len(earlier)] == earlier:
                    return name
        return None

    def _trace(self, session: str) -> list[Turn]:
        records = self._loaded.get(session)
        return _read_trace(self._file(session, TRACE)) if records is None else _traced(records)

    def _rows(self, session: str) -> list[Turn]:
        rows = self._find("messages", "session_id", session, "role", "content", "created_at")
        return [_turn(row) for row in rows if row["role"] != "system"]

    def _details(self, session: str) -> Row:
        columns = ("task", "started_at", "finished_at", "parent_session_id", "depth", "project_path")
        return next(iter(self._find("sessions", "id", session, *columns)), {})

    def _steps(self, session: str) -> list[Row]:
        rows = self._find(
            "steps", "session_id", session, "tool_name", "input_summary", "output", "success", "created_at"
        )
        if rows or not (path := self._file(session, ".jsonl")).is_file():
            return rows
        return list(head_records(path.read_bytes()))

    def _find(self, table: str, column: str, value: str, *columns: str) -> list[Row]:
        return self._database.find(table, column, value, *columns) if self._database else []

    def _file(self, session: str, ending: str) -> Path:
        return self._traces / Path(session + ending).name


def _read_trace(path: Path) -> list[Turn]:
    """A trace is a log of its own, and its trouble is reported when it is read as one."""
    return _traced(optional_list(path))


def _agree(ours: list[Turn], theirs: list[Turn]) -> bool:
    """Whether one is the other, at an earlier time."""
    return bool(ours and theirs) and ours[: len(theirs)] == theirs[: len(ours)]


def _opening(path: Path) -> str:
    return _cached_opening(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=20_000)
def _cached_opening(path: Path, _version: int) -> str:
    """Spares reading every earlier trace again for each new one."""
    return _opening_of(_read_trace(path))


def _opening_of(turns: list[Turn]) -> str:
    return digest("".join(turn.text for turn in turns[:2]))


def _traced(records: list[Any]) -> list[Turn]:
    turns = []
    for turn in map(_turn, records):
        if turn.role == "assistant" and (summary := _SUMMARY.search(turn.text)):
            turns += [
                replace(turn, text=turn.text[: summary.start()]),
                replace(turn, text=summary[1].strip()),
            ]
        elif turn.role != "system":
            turns.append(turn)
    return turns


def _turn(record: object) -> Turn:
    if not isinstance(record, dict) or not isinstance(record.get("content"), str):
        return Turn("malformed", "")
    return Turn(str(record.get("role")), record["content"], epoch_ms(record.get("created_at")))


def _merged(trace: list[Turn], rows: list[Turn]) -> list[Turn]:
    """The trace, with each row dating its twin there, or else added in its place."""
    turns, place = list(trace), 0
    for row in rows:
        twin = next((index for index in range(place, len(turns)) if _same(turns[index], row)), None)
        if twin is None:
            twin = place if row.role == "user" and not place else len(turns)
            turns.insert(twin, row)
        else:
            # Secrets are masked in the trace alone. Whichever is written first must decide the key:
            # the row for a task, the trace for an answer.
            turns[twin] = row if row.role == "user" else replace(turns[twin], time=row.time)
        place = twin + 1
    return turns


def _inherit(turns: list[Turn], parent: list[Turn]) -> None:
    """Gives the turns that open a fork or a resumed run their keys in the run that it continues."""
    remaining = iter(parent)
    for turn in turns:
        original = next(
            (earlier for earlier in remaining if _same(turn, earlier) or _same(earlier, turn)), None
        )
        if original is None:
            return
        turn.key, turn.text, turn.inherited = original.key, original.text, True
        turn.time = original.time or turn.time


def _same(masked: Turn, plain: Turn) -> bool:
    if masked.role != plain.role:
        return False
    text = plain.text.strip()
    first, *others = _MASK.split(masked.text.strip())
    if not others or not (first or others[-1]):
        return masked.text.strip() == text
    return text.startswith(first) and text.endswith(others[-1]) and all(piece in text for piece in others)


def _started(session: str) -> int:
    """An id is epoch seconds, perhaps after a name."""
    seconds = session.rpartition("-")[2]
    return int(seconds) if seconds.isdecimal() else 0

"""Antigravity: one JSONL transcript for each conversation.

Steps are not always written in order, and only the order says which call a result answers. So the transcript
is sorted and parsed whole.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from tallboy_daemon.sources.base import Batch, Cursor, Source
from tallboy_daemon.sources.toolkit.content import text_of
from tallboy_daemon.sources.toolkit.decoding import BAD_RECORD, head_records, loads, string
from tallboy_daemon.sources.toolkit.parts import Block, Call, Part, PartsParser, Result, Words
from tallboy_daemon.sources.toolkit.records import whole_lines
from tallboy_daemon.sources.toolkit.rewritten import read_rewritten
from tallboy_daemon.sources.toolkit.steps import Status

_SHORT, _FULL = "transcript.jsonl", "transcript_full.jsonl"
_TIMES = re.compile(r"\A(?:(?:Created|Completed) At: [^\n]*\n)+\s*")
_FAILED = re.compile(r"failed with exit code: -?[1-9]")
_NOTICE_CHARACTERS = 200


class _Transcript(PartsParser):
    def __init__(self, path: Path) -> None:
        super().__init__(path, {})
        self._root = path.parents[4] if path.match("brain/*/.system_generated/logs/*") else None
        if self._root:
            self.session = path.parents[2].name
            self.cwd = _workspace(self._root / "history.jsonl", self.session)
        self._awaited: list[str] = []
        self._shortened = path.name != _FULL

    def step(self, step: Block, *, in_turn: bool) -> None:
        """Without `in_turn`, an earlier step may still be written."""
        is_result = step.get("source") == "MODEL" and step.get("type") != "PLANNER_RESPONSE"
        if in_turn or self._awaited or not is_result:
            self.take(step)

    def parse(self, record: Block) -> None:
        key = f"{self.session}:{record['step_index']}"
        kind, text = record["type"], text_of(record.get("content"))
        self.set_time(record.get("created_at"))
        parts: list[Part] = []
        if record.get("source") == "SYSTEM":
            if kind == "ERROR_MESSAGE" and self._awaited:  # It stands for a call that could not be made.
                self.note_ending(f"{self.session}:{self._awaited.pop(0)}", Status(True))
        elif kind == "USER_INPUT":
            parts = [Words("user", _request(text))]
        elif kind == "PLANNER_RESPONSE":
            self._awaited = []
            calls = self.parts_of(
                record.get("tool_calls"), lambda call: self._call(record["step_index"], call)
            )
            parts = [Words("thinking", text_of(record.get("thinking"))), Words("assistant", text), *calls]
        elif record.get("source") == "MODEL":
            text = _TIMES.sub("", text)
            failed = record.get("status") == "ERROR" or _FAILED.search(text[:_NOTICE_CHARACTERS])
            status = Status(bool(failed), stopped=record.get("status") == "CANCELED")
            parts = [Result(text, self._awaited.pop(0) if self._awaited else None, status)]
        self.say_parts(key, parts)

    def _call(self, step: int, call: Block) -> Call:
        arguments = call.get("args") or {}
        if self._shortened:
            arguments = {name: _decoded(value) for name, value in arguments.items()}
        folder = string(arguments.get("Cwd"))
        if folder and not Path(folder).match("antigravity*/scratch"):
            self.cwd = self.cwd or folder
        self._awaited.append(f"{step}.{len(self._awaited)}")
        return Call(call["name"], arguments, self._awaited[-1])


def _decoded(value: str) -> object:
    """The shorter transcript encodes each argument once more, and may then cut it off."""
    try:
        return loads(value)
    except BAD_RECORD:
        return value.removeprefix('"') if isinstance(value, str) else value


def _request(text: str) -> str:
    _, opened, rest = text.partition("<USER_REQUEST>")
    if not opened:
        return text.partition("<ADDITIONAL_METADATA>")[0].strip()
    request, closed, _ = rest.rpartition("</USER_REQUEST>")
    return (request if closed else rest).strip("\n")


def _workspace(history: Path, session: str) -> str | None:
    prompts = whole_lines(history, containing=session)[0] if history.is_file() else []
    return next((string(p.get("workspace")) for p in prompts if p.get("conversationId") == session), None)


class Antigravity(Source):
    agent = "antigravity"
    names_folder_late = True

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        return [home / ".gemini" / f"antigravity{kind}" / "brain" for kind in ("", "-cli", "-ide")]

    def descends(self, folder: Path) -> bool:
        shapes = ("antigravity*", "brain", "brain/*", ".system_generated", ".system_generated/logs")
        return any(map(folder.match, shapes))

    def matches(self, path: Path) -> bool:
        return path.name in (_SHORT, _FULL)

    def recognises(self, path: Path, head: bytes) -> bool:
        return next(head_records(head), {}).keys() >= {"step_index", "source", "type"}

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        parser = _Transcript(path)
        if path.name == _SHORT and path.with_name(_FULL).is_file():
            return iter([Batch(cursor={}, restarted=True)])
        records, parser.unparsed = whole_lines(path, finished=finished)
        steps = {r["step_index"]: r for r in records if isinstance(r.get("step_index"), int)}
        for record in records:
            if not isinstance(record.get("step_index"), int):
                parser.skip_unknown(record)
        for index in sorted(steps):
            parser.step(steps[index], in_turn=finished or index - 1 in steps)
        return read_rewritten(parser, cursor)

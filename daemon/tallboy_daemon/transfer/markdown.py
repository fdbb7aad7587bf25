"""An export for people to read. What was said stands in fences, so that it is verbatim and never markup."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from tallboy_daemon.store.exchange.records import Header, Memory, Message, Record, Session

_BACKTICKS = re.compile("`+")


class Renderer:
    def __init__(self) -> None:
        self._chapter = ""
        self._names_users = False

    def render(self, found: Iterable[Record]) -> bytes:
        return "".join(f"{block}\n\n" for record in found for block in self._blocks(record)).encode()

    def _blocks(self, record: Record) -> Iterator[str]:
        if isinstance(record, Header):
            self._names_users = record.user is None
            yield f"# Tallboy export, {_when(record.time)}"
        elif isinstance(record, Session):
            yield f"## Session {_code(record.title or record.id)}"
            yield self._facts(record, id=record.id, agent=record.agent)
        elif isinstance(record, Message) and record.role:
            archived = any(drawer.archived for drawer in record.drawers)
            yield _heading(record.role, record.time, subagent=record.subagent, archived=archived)
            yield _fenced(record.text)
        elif isinstance(record, Message):
            yield from self._open("Documents")
            yield _heading(_code(record.source or record.id), record.time)
            yield self._facts(record, id=record.id)
            yield _fenced(record.text)
        elif isinstance(record, Memory):
            yield from self._open("Memories")
            yield _heading(record.type, record.time, archived=record.archived)
            tags = ", ".join(record.tags)
            yield self._facts(record, id=record.id, session=record.session, summary=record.summary, tags=tags)
            yield _fenced(record.text)

    def _open(self, chapter: str) -> Iterator[str]:
        if chapter != self._chapter:
            self._chapter = chapter
            yield f"## {chapter}"

    def _facts(self, record: Session | Message | Memory, **more: str | None) -> str:
        facts = {"user": record.user if self._names_users else None, "wing": record.wing} | more
        return "\n".join(f"- {name}: {_code(value)}" for name, value in facts.items() if value)


def _heading(name: str, time: datetime, **marks: bool) -> str:
    return ", ".join([f"### {name}", _when(time), *(mark for mark, holds in marks.items() if holds)])


def _when(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in _BACKTICKS.findall(text))])


def _fenced(text: str) -> str:
    fence = _ticks(text, 3)
    return f"{fence}\n{text}\n{fence}"


def _code(text: str) -> str:
    line, ticks = " ".join(text.split()), _ticks(text, 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"

"""The database of Cursor's editor, which can reach tens of gigabytes. Cursor calls a chat a composer.

A row that is written again gets a new rowid, so the table's end names the chats that changed. Everything else
is fetched by its key, and only keys of chats and their bubbles are: the file also holds sign-in tokens.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from tallboy_daemon.sources.base import Batch, Conversation, Cursor
from tallboy_daemon.sources.formats.cursor.bubbles import Bubble, BubbleParser
from tallboy_daemon.sources.formats.cursor.workspaces import Workspaces
from tallboy_daemon.sources.toolkit.content import epoch_ms
from tallboy_daemon.sources.toolkit.database import Database, Tail, Visited, open_database
from tallboy_daemon.sources.toolkit.decoding import identifier, loads, loads_or, string
from tallboy_daemon.sources.toolkit.records import from_start

Composer = dict[str, Any]

TABLE = "cursorDiskKV"
RECENT_CHATS = 4
LIVE_BUBBLES = 8
"""The last bubbles of the latest chats are looked at in each reading, in case they were updated in place."""


def read_editor(path: Path, cursor: Cursor) -> Iterator[Batch]:
    """In the cursor, `done` is where the last pass ended; `goal` and `after` describe an unfinished one."""
    with open_database(path) as database:
        if "goal" in cursor:
            for batch in _Pass(path, database, cursor).batches(cursor["goal"], cursor["after"]):
                cursor = batch.cursor
                yield batch
        latest = _Pass(path, database, cursor)
        yield from from_start(latest.batches(latest.tail.end(), ""), not latest.tail.position)


def holds_chat(path: Path, session: str, *, even_empty: bool) -> bool:
    with open_database(path) as database:
        composer = _value(database, f"composerData:{session}")
        if composer and (even_empty or loads_or(composer, Composer()).get("conversation")):
            return True
        return bool(_keys(database, f"bubbleId:{session}:"))


class _Pass(BubbleParser):
    def __init__(self, path: Path, database: Database, saved: Cursor) -> None:
        super().__init__(path, saved)
        self.tail = Tail(database, TABLE, ("key",), saved.get("done"))
        self._database, self._done = database, saved.get("done")
        self._workspaces = Workspaces(path, database)
        self._recent: dict[str, Cursor] = dict(saved.get("recent", {}))
        self._details = Conversation(session=self.session)

    def new_conversation(self) -> Conversation:
        details = self._details
        return Conversation(
            session=self.session, title=details.title, automatic=details.automatic, parent=details.parent
        )

    def batches(self, goal: object, after: str) -> Iterator[Batch]:
        for session, written in sorted(self._changed().items()):
            if session > after:
                with self.one_record():
                    for _ in self._read_chat(session, written):
                        if self.full:
                            yield self._batch({"done": self._done, "goal": goal, "after": after})
                after = session
        yield self._batch({"done": goal})

    def _batch(self, position: Cursor) -> Batch:
        latest = sorted(self._recent.items(), key=lambda item: item[1]["updated"])[-RECENT_CHATS:]
        return self.take_batch(position | {"recent": dict(latest)})

    def _changed(self) -> dict[str, set[str] | None]:
        """The chats to look at, each with its bubbles that were written since the last pass. None is all."""
        if not self.tail.position:
            return dict.fromkeys(
                [*_keys(self._database, "composerData:"), *_chats_with_bubbles(self._database)]
            )
        changed: dict[str, set[str]] = defaultdict(set, {session: set() for session in self._recent})
        for rows in self.tail.pages("key"):
            for row in rows:
                kind, _, name = str(row["key"]).partition(":")
                if kind == "composerData":
                    changed.setdefault(name, set())
                elif kind == "bubbleId":
                    session, _, bubble = name.rpartition(":")
                    changed[session].add(bubble)
        return dict(changed)

    def _read_chat(self, session: str, written: set[str] | None) -> Iterator[None]:
        """Pauses after each bubble."""
        stored = _value(self._database, f"composerData:{session}")
        composer: Composer = {}
        with self.counting(written is None), self.one_record():
            composer = dict(loads(stored or "{}"))
        inline = {str(b.get("bubbleId") or n): b for n, b in enumerate(composer.get("conversation") or ())}
        headers = composer.get("fullConversationHeadersOnly") or ()
        listed = list(dict.fromkeys([*inline, *(identifier(header["bubbleId"]) for header in headers)]))
        prefix, streaming = f"bubbleId:{session}:", composer.get("generatingBubbleIds") or []
        last = [_value(self._database, prefix + name) for name in listed[-LIVE_BUBBLES:]]
        state = composer.get("name"), composer.get("lastUpdatedAt"), listed, inline, streaming, last
        version, before = zlib.crc32(repr(state).encode()), self._recent.get(session, {})
        if written is None:
            written = {*inline, *_keys(self._database, prefix)}
        elif not written and version == before.get("version"):
            return
        if not (written or listed):
            return
        self._enter(session, composer, whole=written.issuperset(listed[:1]))
        # The bubble before a new one tells the store where that goes.
        wanted = {*inline, *written, *listed[-LIVE_BUBBLES:], *before.get("streaming", ())}
        wanted |= {name for name, following in pairwise(listed) if following in written}
        for name, bubble in self._in_order(prefix, [n for n in listed if n in wanted], written, inline):
            if name not in streaming and bubble is not None:
                with self.counting(name in written), self.one_record():
                    self.parse((loads(bubble) if isinstance(bubble, str) else bubble) | {"bubbleId": name})
                yield
        updated = epoch_ms(composer.get("lastUpdatedAt")) or self.time
        self._recent[session] = {
            "version": version,
            "updated": updated,
            "streaming": streaming,
            "cwd": self.cwd,
        }

    def _enter(self, session: str, composer: Composer, *, whole: bool) -> None:
        known = self._recent.get(session, {}).get("cwd")
        self.session, self.cwd = session, known or self._workspaces.folder(session, composer)
        spawned = composer.get("subagentInfo")
        parent = string(spawned.get("parentComposerId")) if isinstance(spawned, dict) else None
        self._details = Conversation(
            session=session,
            title=string(composer.get("name")),
            automatic=bool(parent) or self._workspaces.is_subagent(session),
            parent=parent,
        )
        self.set_time(composer.get("createdAt"))
        if not whole:  # Older bubbles have no time of their own.
            self.set_time(composer.get("lastUpdatedAt"))

    def _in_order(
        self, prefix: str, listed: list[str], written: set[str], inline: dict[str, Bubble]
    ) -> Iterator[tuple[str, Bubble | str | None]]:
        """A bubble that an edit took off the list, or that is not on it yet, goes by its time."""
        unlisted = (
            (_time(row["value"]), row["number"], name)
            for name in written.difference(listed)
            for row in self._database.find(TABLE, "key", prefix + name, "value")
        )
        others = sorted(unlisted, reverse=True)
        for name in listed:
            bubble = inline.get(name) or _value(self._database, prefix + name)
            while others and 0 < others[-1][0] < _time(bubble):
                other = others.pop()[2]
                yield other, _value(self._database, prefix + other)
            yield name, bubble
        for _, _, name in reversed(others):
            yield name, _value(self._database, prefix + name)


def _time(bubble: Bubble | str | None) -> int:
    fields: Bubble = bubble if isinstance(bubble, dict) else loads_or(bubble, {})
    return epoch_ms(fields.get("createdAt")) or 0


def _value(database: Database, key: str) -> str | None:
    return next((string(row["value"]) for row in database.find(TABLE, "key", key, "value")), None)


def _keys(database: Database, prefix: str) -> list[str]:
    """What follows the prefix, which ends in a colon, in each key that has it. Only the index is read."""
    sql = f"SELECT key FROM {TABLE} WHERE key > ? AND key < ?"
    rows = database.rows(sql, prefix, prefix[:-1] + ";") if database.columns(TABLE) else []
    return [row["key"].removeprefix(prefix) for row in rows]


def _chats_with_bubbles(database: Database) -> Iterator[str]:
    """By one step in the index for each chat."""
    sql = f"SELECT key FROM {TABLE} WHERE key > ? AND key < 'bubbleId;' ORDER BY key LIMIT 1"
    after, visited = "bubbleId:", Visited()
    while database.columns(TABLE) and (rows := database.rows(sql, after)):
        chat, _, bubble = rows[0]["key"].removeprefix("bubbleId:").rpartition(":")
        after = max(f"bubbleId:{chat};" if chat and bubble else "", rows[0]["key"])
        visited.note(after)
        yield chat

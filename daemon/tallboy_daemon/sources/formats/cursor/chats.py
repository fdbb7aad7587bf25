"""A chat of Cursor's command: a database of blobs that never change, one of which lists the others."""

import re
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tallboy_daemon.sources.base import Batch, Cursor, named_folder
from tallboy_daemon.sources.formats.cursor.messages import blocks_of, typed
from tallboy_daemon.sources.toolkit.content import text_of
from tallboy_daemon.sources.toolkit.database import Database, Row, open_database
from tallboy_daemon.sources.toolkit.decoding import loads, loads_or, string
from tallboy_daemon.sources.toolkit.parts import Block
from tallboy_daemon.sources.toolkit.records import optional_document
from tallboy_daemon.sources.toolkit.rewritten import TurnParser, read_rewritten
from tallboy_daemon.sources.toolkit.steps import Status, tells_of_failure

_WORKSPACE = re.compile(r"^Workspace Path: *(.+?)\r?$", re.MULTILINE)
_LISTED = re.compile(rb"\x0a\x20(.{32})", re.DOTALL)
"""Protobuf's field 1, holding a SHA-256."""
_HEX = re.compile(r"(?:[0-9a-fA-F]{2})+")


class ChatParser(TurnParser):
    def __init__(self, path: Path, session: str) -> None:
        super().__init__(path, session)
        self._seen: Counter[str] = Counter()

    def parse(self, record: Row) -> None:
        message = loads(record["data"])
        self._seen[record["id"]] += 1
        self.follow_id(f"{record['id']}:{self._seen[record['id']]}", from_text=True)
        role = message.get("role")
        if ((message.get("providerOptions") or {}).get("cursor") or {}).get("isSummary"):
            self.conversation.compacted = self.time
            self.noise += 1
        elif role == "user":
            self._user(blocks_of(message["content"]))
        elif role in ("assistant", "tool"):
            for block in blocks_of(message["content"]):
                with self.one_record():
                    self._block(block)
        else:
            self.noise += 1

    def _user(self, blocks: list[Block]) -> None:
        text = text_of(blocks)
        if not self.cwd and "<user_info>" in text and (found := _WORKSPACE.search(text)):
            self.cwd = found[1]
        if words := typed(blocks):
            self.add("user", words)
        else:
            self.noise += 1

    def _block(self, block: Block) -> None:
        kind = block["type"]
        if kind in ("text", "reasoning"):
            self.add("assistant" if kind == "text" else "thinking", block["text"])
        elif kind == "tool-call":
            self.add_call(block["toolName"], block.get("args"), block.get("toolCallId"))
        elif kind == "tool-result":
            text = text_of(block.get("result"))
            failed = bool(block.get("isError")) or tells_of_failure(text)
            self.add_result(text, block.get("toolCallId"), Status(failed))
        else:
            self.skip_unknown(block)


def own_folders(home: Path, environment: Mapping[str, str]) -> list[Path]:
    """The variable moves the command's files, but not the editor's transcripts."""
    usual = home / ".cursor"
    return list(dict.fromkeys((named_folder(home, environment, "CURSOR_CONFIG_DIR", usual), usual)))


def read_chat(path: Path, cursor: Cursor | None) -> Iterator[Batch]:
    beside = optional_document(path.with_name("meta.json"))
    with open_database(path) as database, database.snapshot():
        meta = _meta(database)
        blobs = list(_in_order(database, meta.get("latestRootBlobId")))
    parser = ChatParser(path, string(meta.get("agentId")) or path.parent.name)
    updated, parser.cwd = parser.time, string(beside.get("cwd"))
    parser.set_time(meta.get("createdAt") or beside.get("createdAtMs"))
    for blob in blobs:
        parser.take(blob)
    parser.date_last_turn(beside.get("updatedAtMs") or updated)
    title = string(beside.get("title")) or string(meta.get("name"))
    parser.conversation.title = None if title == "New Agent" else title
    if isinstance(spawned := meta.get("subagentInfo"), dict):
        parser.conversation.automatic = True
        parser.conversation.parent = string(spawned.get("parentAgentId"))
    return read_rewritten(parser, cursor)


def _meta(database: Database) -> dict[str, Any]:
    value = next((str(row["value"]) for row in database.find("meta", "key", "0", "value")), "")
    return loads_or(bytes.fromhex(value) if _HEX.fullmatch(value) else value, {})


def _in_order(database: Database, root: object) -> Iterator[Row]:
    """As the root lists them. Those that it has dropped, or does not list yet, go by when they were written."""
    if not database.columns("blobs"):
        return
    selected = f"rowid AS number, id, {database.select('blobs', 'data')}"
    sql = f"SELECT {selected} FROM blobs WHERE hex(substr(data, 1, 1)) = '7B' ORDER BY rowid"
    messages = {row["id"]: row for row in database.rows(sql)}
    roots = database.rows("SELECT CAST(data AS BLOB) AS root_blob FROM blobs WHERE id = ?", string(root))
    listed = [name for row in roots for name in _listed(row["root_blob"] or b"") if name in messages]
    names = set(listed)
    others = deque(row for name, row in messages.items() if name not in names)
    for name in listed:
        while others and others[0]["number"] < messages[name]["number"]:
            yield others.popleft()
        yield messages[name]
    yield from others


def _listed(root: bytes) -> Iterator[str]:
    position = 0
    while found := _LISTED.match(root, position):
        yield found[1].hex()
        position = found.end()

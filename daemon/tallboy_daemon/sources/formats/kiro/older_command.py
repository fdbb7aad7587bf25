"""The database of Kiro's older command, with a row for each conversation. It also holds sign-in tokens."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tallboy_daemon.sources.base import Batch, Cursor
from tallboy_daemon.sources.formats.kiro.results import outcome
from tallboy_daemon.sources.toolkit.content import text_of
from tallboy_daemon.sources.toolkit.database import Database
from tallboy_daemon.sources.toolkit.decoding import loads, string
from tallboy_daemon.sources.toolkit.rewritten import TurnParser, read_rows

TABLE = "conversations_v2"


class ExchangeParser(TurnParser):
    def parse(self, record: dict[str, Any]) -> None:
        (sent,), (reply,) = record["user"]["content"].values(), record["assistant"].values()
        self.set_time((record.get("request_metadata") or {}).get("request_start_timestamp_ms"))
        self.set_time(record["user"].get("timestamp"))
        prompt = text_of(sent.get("prompt"))
        if name := string(reply.get("message_id")):
            self.follow_id(name)
        elif prompt:
            self.follow_text(prompt)
        for result in sent.get("tool_use_results") or ():
            text, status = outcome(result)
            self.add_result(text, result.get("tool_use_id"), status)
        self.add("user", prompt)
        self.add("assistant", text_of(reply.get("content")))
        for call in reply.get("tool_uses") or ():
            self.add_call(call["name"], call.get("args"), call.get("id"))


def read_database(path: Path, cursor: Cursor | None) -> Iterator[Batch]:
    versions = "conversation_id, updated_at, octet_length(value) AS size"
    return read_rows(path, cursor, TABLE, versions, _conversation)


def _conversation(path: Path, database: Database, number: int) -> ExchangeParser | None:
    columns = database.select(TABLE, "key", "conversation_id", "value", "created_at", "updated_at")
    if not (rows := database.rows(f"SELECT {columns} FROM {TABLE} WHERE rowid = ?", number)):
        return None
    row = rows[0]
    parser = ExchangeParser(path, str(row["conversation_id"]))
    parser.cwd = string(row["key"])
    parser.set_time(row["created_at"] or row["updated_at"])
    with parser.one_record():
        for exchange in loads(row["value"])["history"]:
            parser.take(exchange)
    return parser

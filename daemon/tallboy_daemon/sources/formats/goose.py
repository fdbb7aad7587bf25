"""goose: one database, and before 1.10 a JSONL file for each session.

goose deletes and reinserts a session's rows, and copies them into forks. What stays is a message's time and
words, so those are its key.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

from tallboy.words import Role
from tallboy_daemon.sources.base import Batch, Conversation, Cursor, Source, named_folder
from tallboy_daemon.sources.toolkit.content import epoch_ms, error_text, text_of
from tallboy_daemon.sources.toolkit.database import Row, is_database, open_database, write_ahead_log
from tallboy_daemon.sources.toolkit.decoding import head_records, identifier, loads, loads_or, string
from tallboy_daemon.sources.toolkit.folders import data_home
from tallboy_daemon.sources.toolkit.lines import read_lines
from tallboy_daemon.sources.toolkit.parts import Block, Call, Part, PartsParser, Result, words_in
from tallboy_daemon.sources.toolkit.session_tables import TableParser
from tallboy_daemon.sources.toolkit.steps import Status
from tallboy_daemon.sources.toolkit.streams import read_head

_DATABASE = "sessions.db"
_AUTOMATIC = ("sub_agent", "scheduled", "hidden")
_UNNAMED = ("CLI Session", "New Chat", "New session")
_CLOCK_SLACK_MILLISECONDS = 5000


class _Messages(PartsParser):
    def message(self, role: Role, created: object, blocks: object, metadata: Block, began: int = 0) -> None:
        self.set_time(created)
        if metadata.get("userVisible") is False or role not in ("user", "assistant"):
            self.noise += 1
            return
        parts = self.parts_of(blocks, lambda block: _part(block, role))
        inherited = self.time < began - _CLOCK_SLACK_MILLISECONDS
        self.say_parts(identifier(created), parts, by_text=True, inherited=inherited)


class _Rows(_Messages, TableParser):
    required = ("session_id", "content_json", "created_timestamp")
    identity = ("session_id", "role", "created_timestamp", "message_id")
    columns = ("role", "created_timestamp", "content_json", "metadata_json")
    session_columns = (
        "name",
        "description",
        "working_dir",
        "session_type",
        "created_at",
        "parent_session_id",
    )

    def new_conversation(self) -> Conversation:
        details = self.details
        automatic, title = details["session_type"] in _AUTOMATIC, details["name"] or details["description"]
        return Conversation(
            session=self.session,
            cwd=string(details["working_dir"]),
            title=None if title in _UNNAMED else string(title),
            automatic=automatic,
            parent=string(details["parent_session_id"]) if automatic else None,
        )

    def parse(self, record: Row) -> None:
        blocks, metadata = loads(record["content_json"]), loads_or(record["metadata_json"], Block())
        began = epoch_ms(f"{self.details['created_at']}Z") or epoch_ms(self.details["created_at"]) or 0
        self.message(record["role"], record["created_timestamp"], blocks, metadata, began)


class _Lines(_Messages):
    def parse(self, record: Block) -> None:
        if "role" in record:
            self.message(record["role"], record["created"], record["content"], record.get("metadata") or {})
        elif _is_header(record):
            self.cwd = string(record.get("working_dir"))
            self.conversation.title = string(record.get("description"))
        else:
            self.skip_unknown(record)


def _is_header(record: Block) -> bool:
    return "description" in record and not record.keys().isdisjoint(("working_dir", "message_count"))


def _part(block: Block, role: Role) -> Part | None:
    if block["type"] == "toolRequest":
        call = block["toolCall"].get("value")
        return Call(call["name"], call.get("arguments"), block.get("id")) if call else None
    if block["type"] == "toolResponse":
        return _result(block["toolResult"], block.get("id"))
    return words_in(block, role) if _is_for("user", block) else None


def _result(result: Block, call_id: object) -> Result:
    if result.get("status") == "error":
        return Result(error_text(result.get("error")), call_id, Status(True))
    value = result["value"] if isinstance(result["value"], dict) else {"content": result["value"]}
    content, structured = value.get("content") or [], value.get("structuredContent") or {}
    # A tool may give its output twice: once for the model, and once for the screen.
    blocks = [block for block in content if _is_for("assistant", block)] or content
    text = text_of([block.get("resource") or block for block in blocks] or structured or None)
    return Result(text, call_id, Status(bool(value.get("isError")), structured.get("exit_code")))


def _is_for(reader: str, block: Block) -> bool:
    return reader in ((block.get("annotations") or {}).get("audience") or [reader])


class Goose(Source):
    agent = "goose"

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        usual = data_home(home, environment) / "goose"
        moved = named_folder(home, environment, "GOOSE_PATH_ROOT", usual)
        return [(usual if moved == usual else moved / "data") / "sessions"]

    def matches(self, path: Path) -> bool:
        return path.name == _DATABASE or path.match("sessions/*.jsonl")

    def recognises(self, path: Path, head: bytes) -> bool:
        return _Rows.recognises(path, head) or _is_header(next(head_records(head), {}))

    def companions(self, path: Path) -> list[Path]:
        return [] if path.suffix == ".jsonl" else [write_ahead_log(path)]

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        if path.suffix == ".db" or is_database(read_head(path)):
            return _Rows.read(path, cursor)
        if (cursor or {}).get("in_database") or _is_imported(path):  # Even once goose has deleted it there.
            return iter([Batch(cursor={"in_database": True})])
        return read_lines(path, cursor, _Lines, finished=finished)


def _is_imported(path: Path) -> bool:
    if not (stored := path.with_name(_DATABASE)).is_file():
        return False
    with open_database(stored) as database:
        sql = "SELECT 1 FROM messages WHERE session_id = ? LIMIT 1"
        return "session_id" in database.columns("messages") and bool(database.rows(sql, path.stem))

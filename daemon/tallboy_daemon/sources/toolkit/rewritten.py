"""For sessions that their agent writes anew at each change: a JSON file, or one row of a database.

Such a session is parsed whole, but only its changed end is passed on, since storing costs far more than parsing.
"""

import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from pathlib import Path

from msgspec.structs import replace

from tallboy.words import Role
from tallboy_daemon.sources.base import BATCH_BYTES, Batch, Conversation, Cursor, Message
from tallboy_daemon.sources.toolkit.content import epoch_ms
from tallboy_daemon.sources.toolkit.database import Database, open_database
from tallboy_daemon.sources.toolkit.records import RecordParser, from_start
from tallboy_daemon.sources.toolkit.steps import UNSAID, Status
from tallboy_daemon.sources.toolkit.text_keys import digest

REMEMBERED_SESSIONS = 8
"""Of one database. An older one that changes is passed on whole, and the store finds what is new."""


class TurnParser(RecordParser):
    """Parses one whole session, in which not every message has an id.

    A message is keyed by its place after the last id, or after the prompts so far. So a reply that grows stays
    one message, while what follows an edited prompt or a compaction does not take the place of older words.
    """

    def __init__(self, path: Path, session: str) -> None:
        super().__init__(path, {"session": session})
        self._turn, self._from_text = "", False
        self._counts: Counter[tuple[str, str]] = Counter()
        self._calls: dict[str, tuple[str, bool]] = {}

    def follow_id(self, name: object, *, from_text: bool = False) -> None:
        self._turn, self._from_text = f"id:{name}", from_text

    def follow_text(self, text: str) -> None:
        self._turn, self._from_text = digest(f"{self._turn}\n{text}"), True

    def add(self, role: Role, text: str, *, subagent: bool = False) -> None:
        self.say(self._key(role), role, text, key_from_text=self._from_text, subagent=subagent)

    def add_call(self, name: str, arguments: object, call_id: str | None, *, subagent: bool = False) -> None:
        key = self._key("call")
        self._calls[call_id or ""] = key, self._from_text
        self.say_call(key, name, arguments, call_id, key_from_text=self._from_text, subagent=subagent)

    def add_result(
        self, text: str, call_id: str | None, status: Status = UNSAID, *, subagent: bool = False
    ) -> None:
        """A result that the log gives twice stays one message."""
        key, from_text = self._calls.get(call_id or "") or (self._key("call"), self._from_text)
        self.say_result(f"{key}:result", text, call_id, status, key_from_text=from_text, subagent=subagent)

    def date_last_turn(self, updated: object) -> None:
        """For a log that dates only the session: its first turn is as old as it, and its last as its update."""
        messages, time = self.conversation.messages, epoch_ms(updated) or 0
        prompts = [index for index, message in enumerate(messages) if message.role == "user"]
        for message in messages[prompts[-1] :] if prompts and prompts[-1] else ():
            message.time = max(message.time, time)

    def _key(self, kind: str) -> str:
        self._counts[self._turn, kind] += 1
        return f"{self.session}:{self._turn}:{kind}:{self._counts[self._turn, kind]}"


def read_rewritten(parser: RecordParser, cursor: Cursor | None) -> Iterator[Batch]:
    """What has changed since `cursor`, given a parser that has taken a whole file of one session."""
    return from_start(_changes([parser], cursor or {}, dict), restarted=not cursor)


def read_rows(
    path: Path,
    cursor: Cursor | None,
    table: str,
    versions: str,
    parse: Callable[[Path, Database, int], RecordParser | None],
) -> Iterator[Batch]:
    """For a table with a row for each session, which `parse` is given the rowid of.

    `versions` selects small values, of which one changes whenever the session does.
    """
    with open_database(path) as database:
        sql = f"SELECT rowid AS number, {versions} FROM {table} ORDER BY rowid"
        listed = database.rows(sql) if database.columns(table) else []
        rows = {zlib.crc32(repr(row).encode()): row["number"] for row in listed}
        done = rows.keys() & set((cursor or {}).get("rows", ()))

        def changed() -> Iterator[RecordParser]:
            for version, number in rows.items():
                if version not in done and (parser := parse(path, database, number)):
                    yield parser
                    done.add(version)

        batches = _changes(changed(), cursor or {}, lambda: {"rows": sorted(done)})
        yield from from_start(batches, restarted=not cursor)


def _changes(
    parsers: Iterable[RecordParser], cursor: Cursor, position: Callable[[], Cursor]
) -> Iterator[Batch]:
    seen: dict[str, Cursor] = dict(cursor.get("sessions", {}))
    batch, size = Batch(cursor={}), 0

    def with_cursor() -> Batch:
        return replace(
            batch, cursor=position() | {"sessions": dict(list(seen.items())[-REMEMBERED_SESSIONS:])}
        )

    for parser in parsers:
        whole, before = parser.conversation, seen.pop(parser.session, {})
        checksums = list(accumulate(whole.messages, _extended, initial=0))
        counts = {"noise": parser.noise, "unparsed": parser.unparsed}
        batch.noise += max(0, parser.noise - before.get("noise", 0))
        batch.unparsed += max(0, parser.unparsed - before.get("unparsed", 0))
        part = _part_of(whole, batch)
        for index in range(_first_to_pass_on(checksums, before.get("marks", [])), len(whole.messages)):
            if size >= BATCH_BYTES:
                seen[parser.session] = counts | {"marks": _marks(checksums, index)}
                yield with_cursor()
                batch, size = Batch(cursor={}), 0
                part = _part_of(whole, batch)
            part.messages.append(whole.messages[index])
            size += len(whole.messages[index].text)
        seen[parser.session] = counts | {"marks": _marks(checksums, len(whole.messages))}
    yield with_cursor()


def _part_of(whole: Conversation, batch: Batch) -> Conversation:
    batch.conversations.append(replace(whole, messages=[]))
    return batch.conversations[-1]


def _extended(checksum: int, message: Message) -> int:
    outcomes = [step.outcome for step in message.steps]  # A result may be empty, and so no message.
    return zlib.crc32(f"{message.key}\n{message.text}{outcomes}".encode(errors="surrogatepass"), checksum)


def _marks(checksums: list[int], count: int) -> list[list[int]]:
    """The checksum of the first `count` messages, then of ever fewer."""
    return [[count - back, checksums[count - back]] for back in (0, 1, 4, 16, 64, 256) if back < count]


def _first_to_pass_on(checksums: list[int], marks: list[list[int]]) -> int:
    """It is the last unchanged message, which tells the store where the others go."""
    same = next((count for count, checksum in marks if checksums[count : count + 1] == [checksum]), 0)
    return same if same == len(checksums) - 1 else max(0, same - 1)

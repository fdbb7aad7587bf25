"""Turns the feed into what the team may have of one wing. Whatever is not chosen here never reaches the hub."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tallboy.settings import Hub
from tallboy_daemon.store.access import automatic
from tallboy_daemon.store.access.story import SUMMARY_PREFIX
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import EACH, Db, array, column, one, rows
from tallboy_daemon.store.exchange import records, selecting
from tallboy_daemon.store.exchange.loading import Loader
from tallboy_daemon.store.exchange.scope import ExportScope
from tallboy_daemon.store.tables import feed, salience, steps, teammates, tombstones, wings
from tallboy_daemon.store.tables.feed import Cursor
from tallboy_daemon.text import error_lines

AUTHOR = "author"
"""The user of every record on the hub. Who wrote it is the database's to say."""
BATCH_ENTRIES = 300
MOST_BYTES = 4_000_000
"""Of one record. The hub's schema refuses more."""

Record = records.Message | records.Memory | records.Session
R = TypeVar("R", records.Message, records.Memory, records.Session, Record)
Kind = Literal["message", "memory", "summary", "session"]
State = Literal["held", "withdrawn", "compacted", "erased"]
"""What was withdrawn may come back."""

_FEED: tuple[feed.Kind, ...] = ("rule", "tombstone", "message", "memory", "succession", "session")


class Entry(Struct):
    key: int
    """The uid of its tombstone here."""
    record: Record
    vectors: dict[int, bytes] = {}
    """By drawer; a memory's is number 0."""
    awaits_vector: bool = False

    @property
    def kind(self) -> Kind:
        if isinstance(self.record, records.Memory):
            return "summary" if self.record.id.startswith(SUMMARY_PREFIX) else "memory"
        return "message" if isinstance(self.record, records.Message) else "session"

    @property
    def version(self) -> int:
        """Keeps a machine that is behind, or a restored backup, from undoing an edit or a blanking."""
        record = self.record
        if isinstance(record, records.Session):
            return record.clock + record.blanked
        blanked_at = record.blanked_at if isinstance(record, records.Message) else 0
        return max([blanked_at, *record.edits, *record.blankings])


class Outgoing(Struct):
    cursor: Cursor
    more: bool = False
    ruled: bool = False
    """There is a new rule, which may select what only the hub still has."""
    entries: list[Entry] = []
    gone: dict[int, State] = {}
    settled: list[int] = []
    """The keys that were due for removal, and no longer are."""
    too_long: int = 0


class Sharing:
    """One of the owner's wings under the settings, within one snapshot."""

    def __init__(self, db: Db, owner: str, wing: int, hub_wing: str, settings: Hub) -> None:
        self._db, self._owner, self._settings = db, owner, settings
        self._wing, self._hub_wing = wing, hub_wing
        sql = f"SELECT id FROM sessions WHERE user = ? AND name IN {EACH}"
        withheld = column(db, sql, (owner, array(settings.withhold)))
        # One that serves another wing's session quotes it.
        sql = """SELECT c.id FROM sessions c CROSS JOIN sessions p ON p.name = c.parent AND p.user = c.user
                 WHERE c.wing = ? AND c.automatic AND p.wing <> c.wing"""
        withheld += column(db, sql, (wing,))
        self._withheld = automatic.with_descendants(db, withheld) if withheld else set()

    def terms(self) -> str:
        """When they change, all that was sent is looked at again. A merge of wings adds a name."""
        chosen, names = self._settings, sorted(wings.names(self._db, self._wing))
        terms = self._wing, names, sorted(self.withheld()), chosen.thinking, chosen.output
        return keys.message_id(keys.digest(repr(terms), keys.secrets(self._db)[0]))

    def withheld(self) -> set[str]:
        """The names of those sessions, also of any that this store no longer has."""
        sql = f"SELECT name FROM sessions WHERE id IN {EACH}"
        return {*self._settings.withhold, *column(self._db, sql, (array(self._withheld),))}

    def batch(self, run: int, since: Cursor, *, with_vectors: bool) -> Outgoing:
        db, made = self._db, Outgoing(Cursor(run, dict(since.after)))
        chosen = self._unread(made)
        made.ruled = bool(chosen["rule"])
        titled = self._add_tombstones(made, chosen["tombstone"])
        messages, memories = chosen["message"], chosen["memory"] + chosen["succession"]
        if not made.more:
            self._add_removals(made)
            self._add_embedded(messages, memories, made)
        # How a step ended decides what is sent of its result.
        messages += column(
            db, f"SELECT result FROM steps WHERE call IN {EACH} AND result", (array(messages),)
        )
        sql = f"SELECT DISTINCT session FROM turns WHERE message IN {EACH}"
        sessions = [*titled, *chosen["session"], *column(db, sql, (array(messages),))]
        for entry in self._entries(messages, memories, sessions, with_vectors):
            if len(msgspec.json.encode(entry.record)) <= MOST_BYTES:
                made.entries.append(entry)
            else:
                made.too_long += 1
        held = {entry.key for entry in made.entries}
        for key in teammates.sent(db, self._hub_wing, self._keys(messages, memories, sessions)) - held:
            made.gone.setdefault(key, "withdrawn")
        return made

    def offered(self) -> Counter[str]:
        """How many of each role, and of `document`, `memory` and `session`, would be sent."""
        counts, cursor, seen = Counter[str](), Cursor(), set[int]()
        while True:
            made = self.batch(0, cursor, with_vectors=False)
            for entry in (each for each in made.entries if each.key not in seen):
                record = entry.record
                seen.add(entry.key)
                counts[
                    (record.role or "document") if isinstance(record, records.Message) else entry.kind
                ] += 1
            if not made.more or made.cursor == cursor:
                return counts
            cursor = made.cursor

    def _unread(self, made: Outgoing) -> dict[feed.Kind, list[int]]:
        """The feed's next rows that may concern the wing, by kind. It moves the cursor past them."""
        was_sent = "EXISTS (SELECT 1 FROM hub_sent WHERE key = {} AND wing = :hub_wing)"
        concerning = {
            "tombstone": was_sent.format("row"),
            "message": "(SELECT wing FROM items WHERE message = row LIMIT 1) = :wing OR "
            + was_sent.format("(SELECT uid FROM messages WHERE id = row)"),
        }
        chosen: dict[feed.Kind, list[int]] = {kind: [] for kind in _FEED}
        room, after = BATCH_ENTRIES, made.cursor.after
        for kind in _FEED:
            sql = f"""SELECT seq, row FROM {feed.of_kind(kind)} AND seq > :after
                      AND ({concerning.get(kind, 1)}) ORDER BY seq LIMIT :room"""
            place = {"wing": self._wing, "hub_wing": self._hub_wing}
            found = rows(self._db, sql, place | {"after": after.get(kind, 0), "room": room})
            chosen[kind] = [row for _, row in found]
            if not (room := room - len(found)):
                after[kind], made.more = found[-1][0], True
                break
            after[kind] = max(after.get(kind, 0), feed.last(self._db, kind))
        return chosen

    def _add_tombstones(self, made: Outgoing, uids: list[int]) -> list[int]:
        """Returns the sessions that stay, although an erasure has touched them."""
        here = selecting.still_here(self._db) if uids else {}
        for uid in uids:
            kinds = tombstones.kinds(self._db, [uid])
            if "erased" in kinds or "compacted" in kinds:
                made.gone[uid] = "erased" if "erased" in kinds else "compacted"
            elif uid not in here and not one(self._db, "SELECT 1 FROM messages WHERE uid = ?", (uid,)):
                made.gone[uid] = "withdrawn"
        return [session for uid in uids if (session := here.get(uid))]

    def _add_removals(self, made: Outgoing) -> None:
        """What only expired here stays on the hub."""
        sql = """SELECT key, key IN (SELECT uid FROM messages) OR EXISTS (
                     SELECT 1 FROM tombstones WHERE uid = key AND kind IN ('expired', 'erased', 'compacted'))
                 FROM hub_sent INDEXED BY hub_due WHERE wing = ? AND due = 'removal'"""
        for key, is_accounted_for in rows(self._db, sql, (self._hub_wing,)):
            made.settled.append(key)
            if not is_accounted_for:
                made.gone.setdefault(key, "withdrawn")

    def _add_embedded(self, messages: list[int], memories: list[int], made: Outgoing) -> None:
        """Those that went without their vectors, and have them now."""
        sql = "SELECT key FROM hub_sent INDEXED BY hub_due WHERE wing = ? AND due = 'vector'"
        if not (due := set(column(self._db, sql, (self._hub_wing,)))):
            return
        sql = f"""SELECT id FROM messages m WHERE uid IN {EACH} AND NOT EXISTS (
                      SELECT 1 FROM items WHERE message = m.id AND +embedded = 0) LIMIT ?"""
        messages += (ready := column(self._db, sql, (array(due), BATCH_ENTRIES)))
        made.more = len(ready) == BATCH_ENTRIES
        sql = "SELECT id, uid FROM memories JOIN items ON id = item WHERE +wing = ? AND +embedded = 1"
        memories += [id for id, uid in rows(self._db, sql, (self._wing,)) if self._memory_key(uid) in due]

    def _memory_key(self, id: str) -> int:
        return keys.uid(self._owner, keys.MEMORY, id)

    def _session_key(self, name: str) -> int:
        return keys.uid(self._owner, keys.TITLE, name)

    def _keys(self, messages: list[int], memories: list[int], sessions: list[int]) -> Iterator[int]:
        db, owner = self._db, self._owner
        yield from column(db, f"SELECT uid FROM messages WHERE id IN {EACH}", (array(messages),))
        sql = f"SELECT uid FROM memories JOIN items ON id = item WHERE item IN {EACH} AND user = ?"
        yield from map(self._memory_key, column(db, sql, (array(memories), owner)))
        sql = f"SELECT name FROM sessions WHERE id IN {EACH} AND user = ?"
        yield from map(self._session_key, column(db, sql, (array(sessions), owner)))

    def _entries(
        self, messages: list[int], memories: list[int], sessions: list[int], with_vectors: bool
    ) -> Iterator[Entry]:
        db, owner = self._db, self._owner
        if wings.is_private(db, self._wing):  # It may have become so since the exchange began.
            return
        loader = Loader(ExportScope(Visibility(user=owner, owner=owner), [owner], [self._wing], None))
        place = (self._wing, array(self._withheld))
        messages, memories, sessions = (
            column(db, sql, (array(set(ids)), *place))
            for sql, ids in ((_MESSAGES, messages), (_MEMORIES, memories), (_SESSIONS, sessions))
        )
        for record in loader.messages(db, messages):
            if isinstance(record, records.Message) and (shared := self._message(record)):
                drawers = "i.message = (SELECT id FROM messages WHERE uid = ?)"
                entry, is_whole = Entry(keys.uid_of(record.id), shared), shared.text == record.text
                yield self._with_vectors(entry, drawers, entry.key) if with_vectors and is_whole else entry
        for record in loader.memories(db, memories):
            if isinstance(record, records.Memory):
                sql = "SELECT wing FROM sessions WHERE name = ? AND user = ?"
                session = record.session if one(db, sql, (record.session, owner)) == self._wing else None
                entry = Entry(
                    self._memory_key(record.id), as_shared(replace(record, session=session), self._hub_wing)
                )
                memory = "i.id = (SELECT item FROM memories WHERE uid = ?)"
                yield self._with_vectors(entry, memory, record.id) if with_vectors else entry
        for record in loader.sessions(db, sessions):
            if isinstance(record, records.Session):
                yield Entry(self._session_key(record.id), as_shared(record, self._hub_wing))

    def _with_vectors(self, entry: Entry, items: str, value: int | str) -> Entry:
        sql = f"""SELECT coalesce(i.number, 0), v.vector FROM items i LEFT JOIN vectors v ON v.text = i.text
                  WHERE {items} AND +i.embedded NOT NULL"""
        found = rows(self._db, sql, (value,))
        entry.vectors = {number: vector for number, vector in found if vector}
        entry.awaits_vector = len(entry.vectors) < len(found)
        return entry

    def _message(self, record: records.Message) -> records.Message | None:
        if (record.role == "thinking" and not self._settings.thinking) or (record.role and not record.turns):
            return None
        if record.role == "tool_result" and self._settings.output == "errors":
            record = replace(record)  # The caller compares it with the original.
            if not (text := self._errors_and_commits(record)):
                return None
            record.text, record.numbered, record.trace = text, 1, None
            record.drawers = [records.Drawer(0, 0, len(text), record.drawers[0].room)]
        return as_shared(record, self._hub_wing)

    def _errors_and_commits(self, result: records.Message) -> str:
        """The lines by which `fix` knows an error again, and the hashes that `blame` goes by."""
        message, uid = "message = (SELECT id FROM messages WHERE uid = ?)", (keys.uid_of(result.id),)
        terms = set(column(self._db, f"SELECT term FROM step_terms WHERE {message}", uid))
        result.commits = column(self._db, f"SELECT hash FROM commits WHERE {message} ORDER BY hash", uid)
        failed = any(step.outcome == "failed" for step in result.steps)
        lines = error_lines.read(result.text, failed=failed) if terms else []
        errors = [line.text for line in lines if steps.error_term(line.signature) in terms]
        return "\n".join([*errors, *(f"commit {hash}" for hash in result.commits)])


_MESSAGES = """
    SELECT j.value FROM json_each(?1) j
    WHERE (SELECT min(wing = ?2 AND NOT archived) FROM items WHERE message = j.value) AND NOT EXISTS (
        SELECT 1 FROM turns INDEXED BY turns_by_message
        WHERE message = j.value AND +session IN (SELECT value FROM json_each(?3))) ORDER BY 1"""
_MEMORIES = """
    SELECT i.id FROM json_each(?1) j CROSS JOIN items i ON i.id = j.value JOIN memories m ON m.item = i.id
    WHERE i.wing = ?2 AND NOT i.archived AND i.scope <> 'session' AND m.superseded_by IS NULL
    AND coalesce(i.session, 0) NOT IN (SELECT value FROM json_each(?3))
    AND NOT EXISTS (SELECT 1 FROM origins o JOIN turns t USING (message)
                    WHERE memory = i.id AND +t.session IN (SELECT value FROM json_each(?3)))"""
_SESSIONS = """
    SELECT s.id FROM json_each(?1) j CROSS JOIN sessions s ON s.id = j.value
    WHERE s.wing = ?2 AND s.messages > 0 AND s.id NOT IN (SELECT value FROM json_each(?3))"""


def as_shared(record: R, wing: str) -> R:
    """In that wing, and without what is one person's own. The receiver does the same, so nobody can set it."""
    if isinstance(record, records.Session):
        return replace(record, user=AUTHOR, wing=wing, title=None, parent=None, compacted=None)
    if isinstance(record, records.Memory):
        unmarked = {"pinned": False, "archived": False, "salience": salience.NEW, "used": None, "began": None}
        return replace(
            record, user=AUTHOR, wing=wing, scope="user", source=None, aliases=[], clocks={}, **unmarked
        )
    return replace(
        record,
        user=AUTHOR,
        wing=wing,
        source=None if record.role else record.source,
        sightings=[],
        turns=[replace(turn, wing=wing) for turn in record.turns],
        clocks={},
        leaks={},
        began=None,
        blanked=record.is_blanked,
    )

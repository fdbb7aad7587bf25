"""Turns the feed into batches for a peer. Each is read from one snapshot, and nothing private enters it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Annotated, get_args

import msgspec
from msgspec import Meta, Struct

from tallboy_daemon.runtime import times
from tallboy_daemon.store.access import story
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import EACH, Db, array, column, one, rows
from tallboy_daemon.store.erasure.plans import Plan
from tallboy_daemon.store.exchange import records, selecting
from tallboy_daemon.store.exchange.loading import Loader
from tallboy_daemon.store.exchange.records import Content, Header, Shared
from tallboy_daemon.store.exchange.scope import ExportScope
from tallboy_daemon.store.index import vectors
from tallboy_daemon.store.tables import (
    branches,
    feed,
    memories,
    messages,
    salience,
    stamps,
    teammates,
    texts,
    tombstones,
    traces,
    versions,
    wings,
)
from tallboy_daemon.store.tables.feed import Cursor, Kind
from tallboy_daemon.store.tables.rules import Rules
from tallboy_daemon.text.blanking import MARKER
from tallboy_daemon.text.tracing import Trace

BATCH_ENTRIES = 1000
BATCH_CHARACTERS = 1 << 20
MOST_RECORDS = 100_000
"""An entry may bring its sessions and wings along."""

_PRIVATE_WINGS = "(SELECT id FROM wings WHERE private OR author NOT NULL)"
"""Teammates' items reach each machine from the hub alone, which can take them back."""
_PRIVATE = f"""(coalesce(i.wing, 0) IN {_PRIVATE_WINGS} OR (i.wing IS NULL OR i.scope = 'session')
               AND EXISTS (SELECT 1 FROM sessions WHERE id = i.session AND wing IN {_PRIVATE_WINGS}))"""
"""Of the item `i`. A note without a wing of its own is as private as its session."""
_SIZES: dict[Kind, str] = {
    "message": f"SELECT id, length FROM messages WHERE id IN {EACH}",
    "memory": f"SELECT id, size + length(metadata) FROM memories JOIN items ON id = item WHERE item IN {EACH}",
}


class Batch(Struct, kw_only=True, omit_defaults=True):
    """A small export, and the stretch of the feed that it stands for."""

    since: Cursor
    cursor: Cursor
    restarted: bool = False
    """`since` is from a state that the sender no longer has, so this begins the feed again."""
    more: bool = False
    entries: records.Count = 0
    header: Header | None = None
    """None if there is nothing to merge."""
    contents: Annotated[list[Shared], Meta(max_length=MOST_RECORDS)] = []
    space: str | None = None
    vectors: dict[int, bytes] = {}
    """In that space, by the hash of a text that the batch holds."""


def batch(
    db: Db, owner: str, run: int, since: Cursor, reader: int | None, kinds: Sequence[Kind], space: str | None
) -> Batch:
    """`space` is that of the reader's vectors."""
    restarted = not feed.is_valid(db, since)
    start = Cursor() if restarted else since
    made = Batch(since=since, cursor=Cursor(run, dict(start.after), start.complete), restarted=restarted)
    chosen = _choose(db, made, None if restarted else reader, kinds)
    if not made.more and set(kinds) >= set(feed.ALL):
        made.cursor.complete = feed.head(db)
    if (made.cursor.after, made.cursor.complete) == (start.after, start.complete):
        made.cursor = start
    if chosen:
        _fill(db, made, owner, chosen, space)
    return made


def _choose(db: Db, made: Batch, reader: int | None, kinds: Sequence[Kind]) -> dict[Kind, list[int]]:
    """The rows that fit, by kind. It moves the cursor past them."""
    chosen: dict[Kind, list[int]] = {}
    characters = 0
    for kind in (each for each in get_args(Kind) if each in kinds):
        unread = feed.unread(db, kind, made.cursor, reader, BATCH_ENTRIES - made.entries + 1)
        sizes = dict(db.execute(_SIZES[kind], (array(row for _, row in unread),))) if kind in _SIZES else {}
        for seq, row in unread:
            if made.entries == BATCH_ENTRIES or characters >= BATCH_CHARACTERS:
                made.more = True
                return chosen
            chosen.setdefault(kind, []).append(row)
            made.entries += 1
            made.cursor.after[kind] = seq
            characters += sizes.get(row, 0)
        if (last := feed.last(db, kind)) > made.cursor.after.get(kind, 0):
            made.cursor.after[kind] = last
    return chosen


def users(db: Db) -> list[str]:
    found = column(db, "SELECT user FROM wings UNION SELECT user FROM tallies")
    return [user for user in found if not user.startswith(teammates.PREFIX)]


def _fill(db: Db, made: Batch, owner: str, chosen: dict[Kind, list[int]], space: str | None) -> None:
    shared = _Shared(db, owner)
    rules = shared.rules(chosen.pop("rule", []))
    found = [*shared.wings_of(rules), *(each for kind in chosen for each in shared.load(kind, chosen[kind]))]
    made.contents = [as_shared(each) for each in found]
    # Every feed has a row for identities, so even empty stores learn how the other will name a message.
    if made.contents or rules or "identity" in chosen:
        made.header = Header(
            format=records.FORMAT,
            time=times.to_datetime(times.now()),
            owner=owner,
            user=None,
            secrets=keys.secrets(db),
            seeds=keys.seeds(db, owner)[1:],
            rules=rules,
        )
    if space and space == vectors.space(db):
        sql = f"""SELECT t.text, v.vector FROM items i JOIN vectors v ON v.text = i.text JOIN texts t ON t.id = i.text
                  WHERE i.message IN {EACH} OR i.id IN {EACH}"""
        embedded = db.execute(sql, (array(shared.messages), array(shared.memories)))
        made.vectors = {texts.fnv1a(text): vector for text, vector in embedded}
        made.space = space if made.vectors else None


def as_shared(record: Content) -> Shared:
    """Without what belongs to one machine. The receiver does the same, so a peer cannot set any of it."""
    assert not isinstance(record, records.Cutoff)
    if isinstance(record, records.Wing):
        local = {"private": False, "excluded": False, "exact_refused": 0, "near_refused": 0}
        return msgspec.structs.replace(record, folders={}, **local)
    if isinstance(record, records.Memory):
        record.salience, record.used = salience.NEW, None
    elif isinstance(record, records.Message):
        record.blanked = record.is_blanked
    return record


def uids(found: Iterable[Content], user: Callable[[str], str]) -> Iterator[int]:
    """What the tombstones of these messages and memories would be."""
    for each in found:
        if isinstance(each, records.Message):
            yield keys.uid_of(each.id)
        elif isinstance(each, records.Memory):
            yield keys.uid(user(each.user), keys.MEMORY, each.id)


def offered(db: Db, cursor: Cursor, reader: int | None) -> dict[str, int]:
    """By wing, how many messages and memories a reader has yet to get."""
    if not feed.is_valid(db, cursor):
        cursor, reader = Cursor(), None
    sql = f"""SELECT coalesce(w.name, ''), count(*) FROM feed f CROSS JOIN items i
              ON i.id = iif(kind = 'memory', row, (SELECT id FROM items WHERE message = row))
              LEFT JOIN wings w ON w.id = i.wing
              WHERE (kind = 'message' AND seq > ? OR other_kind = 'memory' AND seq > ?)
              AND coalesce(origin <> ?, 1) AND NOT {_PRIVATE} GROUP BY 1"""
    return dict(db.execute(sql, (cursor.after.get("message", 0), cursor.after.get("memory", 0), reader)))


def is_private(db: Db, plan: Plan) -> bool:
    """Whether a text that is to be forgotten stands only in private items that no peer has had."""
    sql = f"""SELECT {_PRIVATE}, g.uid, m.uid FROM items i LEFT JOIN messages g ON g.id = i.message
              LEFT JOIN memories m ON m.item = i.id WHERE i.message IN {EACH} OR i.id IN {EACH}"""
    found = rows(db, sql, (array(plan.rewrites), array(plan.edited | plan.memories)))
    named = [message or keys.uid(plan.visibility.user, keys.MEMORY, memory) for _, message, memory in found]
    sent = one(db, f"SELECT 1 FROM sent WHERE uid IN {EACH}", (array(named),))
    return bool(found) and all(private for private, _, _ in found) and not sent


class _Shared:
    """Loads the records of the feed's rows, as far as they may leave this machine."""

    def __init__(self, db: Db, owner: str) -> None:
        self._db, self._hidden = db, tuple(wings.private(db))
        self._visibility = Visibility(user=owner, owner=owner, hidden=self._hidden)
        self._loader = Loader(ExportScope(self._visibility, users(db), None, None))
        self.messages: list[int] = []
        self.memories: list[int] = []

    def load(self, kind: Kind, ids: list[int]) -> Iterable[Content]:
        db, loader = self._db, self._loader
        match kind:
            case "tombstone":
                return self._tombstones(ids, ("erased", "compacted", "blanked"))
            case "unsure":
                return self._tombstones(ids, ("unsure",))
            case "wing":
                used = "NOT private AND author IS NULL AND EXISTS (SELECT 1 FROM items WHERE wing = t.id)"
                return loader.wings(db, self._among("wings", used, ids))
            case "message":
                return self._messages(ids)
            case "memory":
                return self._memories(ids)
            case "succession":
                both = _all_shared("t.item, t.superseded_by")
                return loader.successions(db, self._among("memories", both, ids))
            case "tunnel":
                return loader.tunnels(db, self._among("tunnels", _all_shared("t.a, t.b"), ids))
            case "untunnel":
                return loader.removed_tunnels(db, self._among("tunnel_stamps", _all_shared("t.a, t.b"), ids))
            case "session":
                return self._sessions(ids)
            case _:
                return self._identities()

    def _among(self, table: str, condition: str, ids: list[int]) -> list[int]:
        sql = (
            f"SELECT t.rowid FROM json_each(?) j CROSS JOIN {table} t ON t.rowid = j.value WHERE {condition}"
        )
        return column(self._db, sql, (array(ids),))

    def _is_private_session(self, user: str, name: str | None) -> bool:
        sql = "SELECT wing FROM sessions WHERE name = ? AND user = ?"
        return bool(self._hidden and name) and one(self._db, sql, (name, user)) in self._hidden

    def _messages(self, ids: list[int]) -> Iterator[Content]:
        db, public = self._db, f"(SELECT NOT {_PRIVATE} FROM items i WHERE message = t.id)"
        self.messages = self._among("messages", public, ids)
        sql = f"""SELECT m.uid FROM messages m CROSS JOIN turns t ON t.message = m.id
                  JOIN sessions s ON s.id = t.session WHERE m.id IN {EACH} AND s.wing IN {_PRIVATE_WINGS}"""
        forked = set(map(keys.message_id, column(db, sql, (array(self.messages),)))) if self._hidden else ()
        for record in self._loader.messages(db, self.messages):
            if isinstance(record, records.Message) and record.id in forked:
                record.sightings = []  # The path of a private fork's log names its project.
            yield record
        sql = f"SELECT DISTINCT session FROM turns WHERE message IN {EACH}"
        yield from self._sessions(column(db, sql, (array(self.messages),)))

    def _memories(self, ids: list[int]) -> Iterator[Content]:
        self.memories = self._among("memories", _all_shared("t.item"), ids)
        for record in self._loader.memories(self._db, self.memories):
            if isinstance(record, records.Memory) and self._is_private_session(record.user, record.session):
                record.session = None
            yield record

    def _sessions(self, ids: list[int]) -> Iterator[Content]:
        public = self._among("sessions", f"messages > 0 AND wing NOT IN {_PRIVATE_WINGS}", ids)
        for record in self._loader.sessions(self._db, public):
            if isinstance(record, records.Session) and self._is_private_session(record.user, record.parent):
                record.parent = None
            yield record

    def _identities(self) -> Iterator[Content]:
        db = self._db
        for user in column(
            db, "SELECT user FROM identities UNION SELECT id FROM stamps WHERE subject = 'user'"
        ):
            clock = stamps.get(db, "user", user, "identity")
            yield records.Identity(user=user, text=story.identity(db, user), clock=clock)

    def _tombstones(self, ids: list[int], kinds: tuple[str, ...]) -> Iterator[Content]:
        """What was only blanked says so in its own record, unless that is private."""
        db = self._db
        sql = f"""SELECT uid, t.user, kind, clock, w.name, session, w.private, uid IN (SELECT uid FROM messages)
                  FROM tombstones t LEFT JOIN wings w ON w.id = t.wing WHERE uid IN {EACH} AND +kind IN {EACH}
                  AND (NOT coalesce(w.private, 0) OR uid IN sent) AND t.user NOT GLOB {teammates.USERS}"""
        found = rows(db, sql, (array(ids), array(kinds)))
        partial = any(kind in ("blanked", "unsure") for _, _, kind, *_ in found)
        kept = selecting.still_here(db) if partial or self._hidden else {}
        for uid, user, kind, clock, wing, session, private, is_here in found:
            if (
                kind in ("erased", "compacted")
                or not (is_here or uid in kept)
                or (private and kind == "blanked")
            ):
                record = records.Tombstone(
                    user=user,
                    id=keys.message_id(uid),
                    # Format 1 noted a compacted turn as it did a forgotten one, so its summary must stay.
                    kind="compacted" if kind == "unsure" else kind,
                    clock=tombstones.upgraded(db) * 1000 if kind == "unsure" else clock,
                    wing=None if private else wing,
                    session=None if private or session is None else keys.message_id(session),
                )
                if private and kind == "blanked":
                    self._add_spans(record)
                yield record
        titled = {uid: session for uid in ids if (session := kept.get(uid))}
        yield from self._sessions(list(titled.values()))
        yield from self._private_titles(titled)

    def _private_titles(self, sessions: dict[int, int]) -> Iterator[Content]:
        """What sessions that were sent before their wing became private have lost of their title and branches."""
        sql = """SELECT s.user, title, clock FROM sessions s JOIN wings w ON w.id = s.wing AND private
                 JOIN tombstones t ON t.uid = ? AND kind = 'blanked' WHERE s.id = ? AND EXISTS (
                     SELECT 1 FROM turns JOIN messages m ON m.id = message WHERE session = s.id AND m.uid IN sent)"""
        for uid, session in sessions.items():
            for user, title, clock in rows(self._db, sql, (uid, session)):
                yield records.Tombstone(
                    user=user,
                    id=keys.message_id(uid),
                    kind="blanked",
                    clock=clock,
                    in_details=title is None or MARKER in title,
                    branches=[times.to_datetime(since) for since, _ in branches.of(self._db, session)],
                )

    def _add_spans(self, record: records.Tombstone) -> None:
        """Where it was blanked, without a letter of what is left."""
        db, uid = self._db, keys.uid_of(record.id)
        subject: stamps.Subject = "message"
        if id := one(db, "SELECT id FROM messages WHERE uid = ?", (uid,)):
            text = messages.text(db, id)
            details = column(db, "SELECT path FROM file_changes WHERE message = ?", (id,))
        elif id := self._blanked_memories.get(uid):
            subject, (text, *details) = "item", memories.content(db, id)
        else:
            return
        trace = traces.of(db, subject, id, text)
        record.trace, record.in_details = Trace(trace.first, 0, [], trace.forgotten), MARKER in str(details)
        record.blankings = versions.of(db, subject, id).blankings

    @cached_property
    def _blanked_memories(self) -> dict[int, int]:
        sql = """SELECT DISTINCT i.user, m.uid, i.id FROM versions v CROSS JOIN memories m ON m.item = v.id
                 JOIN items i ON i.id = m.item WHERE subject = 'item' AND blanked >= 0"""
        return {keys.uid(user, keys.MEMORY, uid): id for user, uid, id in rows(self._db, sql)}

    def rules(self, made: list[int]) -> list[records.Rule]:
        whose = column(self._db, f"SELECT DISTINCT user FROM rules WHERE made IN {EACH}", (array(made),))
        found = selecting.exported(self._db, ExportScope(self._visibility, whose, None, None))
        return [rule for rule in found if times.from_datetime(rule.made) in made]

    def wings_of(self, rules: list[records.Rule]) -> Iterator[Content]:
        """So that the peer can tell them from its own projects of the same name."""
        for user in sorted({rule.user for rule in rules if rule.wing}):
            named = Rules(self._db, user).wings(self._db)
            ruled = [named.get(keys.uid_of(rule.wing)) for rule in rules if rule.wing and rule.user == user]
            yield from self._loader.wings(self._db, ruled)


def _all_shared(items: str) -> str:
    return f"NOT EXISTS (SELECT 1 FROM items i WHERE i.id IN ({items}) AND {_PRIVATE})"

"""Gives each message its uid.

A message has the uid of its key, as in every other store that reads its log. In a log without trustworthy ids,
another message may have taken that, and `Issuer` finds it a free one.
"""

from collections.abc import Callable, Iterator
from itertools import count

from msgspec import Struct

from tallboy_daemon.recording.preparing import Prepared, PreparedMessage
from tallboy_daemon.sources.base import Message
from tallboy_daemon.sources.toolkit.text_keys import LooseMessage, digest
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import messages, threads, tombstones
from tallboy_daemon.store.tables.threads import Entry

RECORDED = "record"
"""The kind of key of messages that come through the socket, not from a log."""
_REDACTED = "[redacted"


def _kind(prepared: Prepared) -> str:
    return prepared.agent if prepared.source and prepared.agent else RECORDED


def _uids_by_key(db: Db, user: str, kind: str) -> Callable[..., list[int]]:
    """A key gives a uid for each of the user's seeds, and for each secret too if it depends on the text."""
    # Sorted, so that a user's stores give a new message the same uid.
    secrets, seeds = keys.secrets(db), sorted(keys.seeds(db, user))
    return lambda key, from_text, former_key=None: [
        keys.uid(seed, kind, each, secret)
        for each in filter(None, (key, former_key))
        for seed in seeds
        for secret in (secrets if from_text else [b""])
    ]


def any_met(db: Db, user: str, agent: str, said: list[Message]) -> bool:
    """Whether any of them is stored or tombstoned as that agent's."""
    of_key = _uids_by_key(db, user, agent)
    uids = [uid for each in said for uid in of_key(each.key, each.key_from_text, each.former_key)]
    return bool(messages.known(db, uids) or tombstones.tombstoned(db, uids))


def assign(db: Db, prepared: Prepared) -> tuple[dict[int, messages.StoredMessage], set[int]]:
    """Returns the messages that the store has, and the tombstones, among those of the conversation."""
    of_key = _uids_by_key(db, prepared.user, _kind(prepared))
    choices = [
        [each.uid]
        if prepared.log_pass
        else of_key(each.message.key, each.message.key_from_text, each.message.former_key)
        for each in prepared.messages
    ]
    everything = [uid for uids in choices for uid in uids]
    known, tombstoned = messages.known(db, everything), tombstones.tombstoned(db, everything)
    for each, uids in zip(prepared.messages, choices, strict=True):
        each.uid = next((uid for uid in uids if uid in known or uid in tombstoned), uids[0])
    return known, tombstoned


class Sighting(Struct):
    """One message in one reading."""

    prepared: PreparedMessage
    message: LooseMessage
    entry: Entry
    version_of: Entry | None = None
    is_unchanged: bool = False


class Issuer:
    def __init__(self, db: Db, prepared: Prepared, sightings: list[Sighting]) -> None:
        self._db, self._prepared, self._sightings = db, prepared, sightings
        self._uids = _uids_by_key(db, prepared.user, _kind(prepared))
        self._by_key = {
            each.message.key: self._uids(each.message.key, each.message.key_from_text) for each in sightings
        }
        self._known: dict[int, messages.StoredMessage] = {}
        self._tombstoned: set[int] = set()
        self._claims: dict[int, list[tuple[int, Entry]]] = {}
        self._look_up([uid for uids in self._by_key.values() for uid in uids])
        self._tombstoned_without_thread = self._tombstoned.difference(self._claims)
        self._unclaimed: dict[int, list[int]] | None = None
        self._repeats: dict[str, Iterator[int]] = {}
        self.were_stored_without_thread = any(
            uid not in self._claims and self._has_its_text(uid, each)
            for each in sightings
            for uid in self._by_key[each.message.key]
        )
        """By format 1, or by the import of an export."""

    def issue(self, thread: int) -> None:
        """The versions of a message get one uid, which is chosen for the latest of them."""
        firsts: dict[int, Entry] = {}
        latest: dict[int, Sighting] = {}
        for each in self._sightings:
            first = firsts.get(id(each.version_of)) or each.version_of or each.entry
            firsts[id(each.entry)], latest[id(first)] = first, each
        for each in latest.values():
            first = firsts[id(each.entry)]
            first.uid = first.uid or each.entry.uid or self._new_uid(each, thread)
        for each in self._sightings:
            each.prepared.uid = each.entry.uid = firsts[id(each.entry)].uid
        self._spare_shared(thread)

    def _look_up(self, uids: list[int]) -> None:
        self._known |= messages.known(self._db, uids)
        self._tombstoned |= tombstones.tombstoned(self._db, uids)
        self._claims |= threads.claims(self._db, set(uids).difference(self._claims))

    def _choices(self, message: LooseMessage) -> Iterator[list[int]]:
        yield self._by_key[message.key]
        key = f"{message.key}:{message.role}:{'' if message.unique else digest(message.text)}"
        for number in count() if message.dated else self._repeats.setdefault(key, count()):
            uids = self._uids(f"{key}:{number}", True)
            self._look_up(uids)
            yield uids

    def _new_uid(self, each: Sighting, thread: int) -> int:
        options = (
            next((uid for uid in uids if uid in self._known or uid in self._tombstoned), uids[0])
            for uids in self._choices(each.message)
        )
        uid = next(uid for uid in options if self._can_have(uid, each))
        if each.message.read_before and uid not in self._known and uid not in self._tombstoned:
            uid = self._stored_under_another_key(each) or uid
        self._claims.setdefault(uid, []).append((thread, each.entry))
        # Format 1 may have known it by another key, and so it may have been erased under that one.
        erased = self._tombstoned_without_thread.intersection(self._by_key[each.message.key])
        if uid not in self._known and uid not in self._tombstoned and (erased or each.message.read_before):
            tombstones.add_now(self._db, self._prepared.user, [uid], "skipped")
        return uid

    def _stored_under_another_key(self, each: Sighting) -> int | None:
        """Format 1 kept a turn's first key while it grew, and while the turns before it were removed."""
        if self._unclaimed is None:
            self._unclaimed = threads.unclaimed(self._db, self._prepared.user, self._prepared.session)
        uids = self._unclaimed.get(each.prepared.body.hash, [])
        uid = next((uid for uid in uids if uid not in self._claims), None)
        self._look_up([uid] if uid else [])
        return uid

    def _can_have(self, uid: int, each: Sighting) -> bool:
        message = each.message
        if claims := self._claims.get(uid):
            return any(
                entry.role == message.role
                if message.unique
                else message.dated and entry.print == each.entry.print
                for _, entry in claims
            )
        return uid not in self._known or uid in self._tombstoned or self._has_its_text(uid, each)

    def _has_its_text(self, uid: int, each: Sighting) -> bool:
        """Or had, before the message grew or other secrets were redacted."""
        if uid not in self._known or self._known[uid].hash == each.prepared.body.hash:
            return uid in self._known
        stored = messages.text(self._db, self._known[uid].id)
        text = messages.joined((chunk.start, chunk.text) for chunk in each.prepared.body.chunks)
        before, after = (version.partition(_REDACTED) for version in (stored, text))
        redacted = (before[1] and text.startswith(before[0])) or (after[1] and stored.startswith(after[0]))
        return bool(redacted) or (text.startswith(stored) and not each.message.read_before)

    def _spare_shared(self, thread: int) -> None:
        """A message that has grown in a copy of the log is not cut back by reading the original again."""
        unchanged = [each for each in self._sightings if each.is_unchanged]
        self._look_up([each.entry.uid for each in unchanged])
        for each in unchanged:
            shared = any(other != thread for other, _ in self._claims.get(each.entry.uid, ()))
            each.message.inherited = shared and each.entry.uid in self._known

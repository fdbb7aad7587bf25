"""Keeps the copies of what teammates share: merges their records, and drops what they or the user take back."""

import uuid
from collections.abc import Callable, Iterator, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tallboy.errors import NotFound
from tallboy.methods.privacy import Forget
from tallboy.words import Role
from tallboy_daemon.runtime import times
from tallboy_daemon.store.access import reading
from tallboy_daemon.store.access.story import SUMMARY_PREFIX
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import Db, one
from tallboy_daemon.store.erasure import by_text, plans
from tallboy_daemon.store.erasure.plans import Plan
from tallboy_daemon.store.exchange import receiving, records, sharing
from tallboy_daemon.store.exchange.contents import CutMessage
from tallboy_daemon.store.exchange.imported import Tally
from tallboy_daemon.store.exchange.merge import Merge
from tallboy_daemon.store.exchange.merge_memories import CutMemory
from tallboy_daemon.store.exchange.receiving import Erase, Ready
from tallboy_daemon.store.exchange.sharing import AUTHOR, Kind, Record, State
from tallboy_daemon.store.tables import memories, messages, sessions, teammates, tombstones, wings
from tallboy_daemon.store.tables.messages import ChunkedText
from tallboy_daemon.text.json_values import values_in
from tallboy_daemon.text.surrogates import storable

MOST_VALUES = 200_000

_DECODER: msgspec.json.Decoder[Record] = msgspec.json.Decoder(Record)
_TYPES = {"message": records.Message, "session": records.Session}


class Row(Struct):
    """An entry of the hub. But for `wing` and `author`, a member may have written anything in it."""

    wing: str
    author: str
    key: int
    kind: Kind
    state: State
    record: str | None

    @property
    def user(self) -> str:
        return teammates.user_of(self.wing, self.author)

    @property
    def id(self) -> str:
        """What its copy is called, which no teammate can make the id of anyone else's item."""
        if self.kind == "message":
            return keys.message_id(keys.uid(self.user, keys.IMPORTED, keys.message_id(self.key)))
        made = uuid.uuid5(uuid.NAMESPACE_OID, f"{self.user}:{self.key}")
        return f"{SUMMARY_PREFIX}{made}" if self.kind == "summary" else str(made)

    def decoded(self) -> Record | None:
        """None if it is not understood."""
        data = (self.record or "").encode()
        try:
            record = _DECODER.decode(data) if values_in(bytearray(data), MOST_VALUES) <= MOST_VALUES else None
        except (ValueError, RecursionError):
            return None
        return record if isinstance(record, _TYPES.get(self.kind, records.Memory)) else None

    def as_copy(self, record: Record, wing: str) -> Record:
        """A time in the future would keep it ahead of all else."""
        record = sharing.as_shared(record, wing)
        if not isinstance(record, records.Session):
            record.id = keys.message_id(self.key) if self.kind == "message" else self.id
            record.time = min(record.time, times.to_datetime(times.now()))
        return record


class Page(Struct):
    rows: list[Row]
    vectors: dict[tuple[str, int, int], bytes]
    """By author, key and number."""
    reached: int


def texts(record: records.Message | records.Memory) -> dict[int, str]:
    """By the numbers that its drawers have on the hub."""
    if isinstance(record, records.Memory):
        return {0: record.text}
    return {drawer.number: record.text[drawer.start : drawer.end] for drawer in record.drawers}


def prepare(db: Db, owner: str, hub_wing: str, name: str) -> int:
    """The owner's wing of that name, through which the copies are found."""
    wing = wings.ensure(db, owner, name)
    teammates.name_copies(db, hub_wing, wing)
    return wing


def merge(
    db: Db,
    owner: str,
    user: str,
    gone: Sequence[Row],
    ready: Sequence[Ready],
    cut: Callable[[str, Role | None], ChunkedText],
    erase: Erase,
) -> Tally:
    """Of one teammate. What they erased leaves a tombstone, so that a hub that is restored cannot bring it back."""
    visibility, tally = Visibility(user=user, owner=owner), Tally()
    header = records.Header(
        format=records.FORMAT, time=times.to_datetime(times.now()), owner=AUTHOR, user=AUTHOR
    )
    merging = Merge(db, header, (), visibility, None, tally, cut, is_peer=True)
    withdrawn = Plan(visibility=visibility, messages=set(_cut_shorter(db, merging, ready)))
    erased = []
    for row in (each for each in gone if each.kind != "session"):
        key = row.key if row.kind == "message" else keys.uid(AUTHOR, keys.MEMORY, row.id)
        if row.state in ("erased", "compacted"):
            erased.append(records.Tombstone(user=AUTHOR, id=keys.message_id(key), kind=row.state))
        elif row.kind != "message":
            withdrawn.memories.update(filter(None, [memories.named(db, row.id)]))
        elif message := merging.translation.message(db, AUTHOR, keys.message_id(key)).message:
            withdrawn.messages.add(message)
    if withdrawn.messages or withdrawn.memories:
        tally.erased += _drop(db, withdrawn, erase)
    order = (CutMessage, CutMemory, records.Session)
    receiving.merge_batch(
        db, merging, [*erased, *sorted(ready, key=lambda each: order.index(type(each)))], erase
    )
    return tally


def _cut_shorter(db: Db, merging: Merge, ready: Sequence[Ready]) -> Iterator[int]:
    """The turns of which their author now shares less. A merge would keep the longer text."""
    for cut in ready:
        if isinstance(cut, CutMessage) and cut.record.role and not cut.is_blanked:
            match = merging.translation.message(db, AUTHOR, cut.record.id)
            if (
                match.message
                and not match.tombstones
                and not cut.record.text.startswith(messages.text(db, match.message))
            ):
                yield match.message


def _drop(db: Db, plan: Plan, erase: Erase) -> int:
    """Erases it, but lets it come again."""
    plan.kind = "expired"
    receipt = erase(plan)
    db.execute("DELETE FROM tombstones WHERE user = ? AND kind = 'expired'", (plan.visibility.user,))
    return receipt.messages + receipt.memories


def drop_wing(db: Db, owner: str, hub_wing: str, erase: Erase) -> int:
    """Every teammate's part of it. Returns how many messages and memories went."""
    dropped = 0
    for user in teammates.users(db, teammates.copies_of(db, hub_wing)):
        whole = plans.of_user(db, Visibility(user=user, owner=owner))
        whole.rules, whole.cutoffs, whole.everything = [], [], False
        dropped += _drop(db, whole, erase)
        db.execute("DELETE FROM sessions WHERE user = ?", (user,))
        db.execute("DELETE FROM wings WHERE user = ?", (user,))
    db.execute("DELETE FROM hub_copies WHERE wing = ?", (hub_wing,))
    return dropped


def is_forgotten(db: Db, row: Row, *, is_own: bool) -> bool:
    """Whether this store has erased or blanked it."""
    if is_own:
        uid = row.key
    else:
        uid = keys.uid_of(row.id) if row.kind == "message" else keys.uid(row.user, keys.MEMORY, row.id)
    kinds = tombstones.kinds(db, [uid])
    if "blanked" in kinds and (record := row.decoded()):
        return sharing.Entry(row.key, record).version < kinds["blanked"] or "erased" in kinds
    return "erased" in kinds


def forgetting(db: Db, visibility: Visibility, params: Forget, size: int) -> tuple[list[Plan], Forget | None]:
    """What a `forget` by id, session or text takes from the copies, and what is left to do for the caller's own items.

    It reaches neither the hub nor the teammate.
    """
    within = visibility.wings_named(db, params.wing) if params.wing else visibility.copies
    ids, session, made = list(params.ids or ()), params.session, []
    holder = {id: _holder(db, visibility, id) for id in ids} if within else {}
    for user in teammates.users(db, within):
        theirs = Visibility(user=user, owner=visibility.owner)
        if named := [id for id in ids if holder[id] == user]:
            made.append(plans.by_ids(db, theirs, named, None, size))
            ids = [id for id in ids if id not in named]
        elif session and not visibility.session and sessions.wing_of(db, sessions.named(db, user, session)):
            made.append(replace(plans.by_session(db, theirs, session, None), rules=[]))
        elif params.text:
            text = storable(params.text)
            made.append(by_text.plan(db, theirs, text, None, size, any_spelling=params.any_spelling))
    is_done = made and not (ids or params.text)
    return made, None if is_done else replace(params, ids=ids) if ids else params


def _holder(db: Db, visibility: Visibility, id: str) -> str | None:
    try:
        return str(one(db, "SELECT user FROM items WHERE id = ?", (reading.find(db, visibility, id)[0],)))
    except NotFound:  # The caller's own plan says so.
        return None

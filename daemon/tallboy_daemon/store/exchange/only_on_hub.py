"""Selects among a member's records that the hub has and this store lacks, as after its turns have expired."""

from collections.abc import Collection

from tallboy_daemon.runtime import times
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import EACH, Db, array, column
from tallboy_daemon.store.exchange import records, selecting
from tallboy_daemon.store.exchange.sharing import AUTHOR, Record, State
from tallboy_daemon.store.tables import wings
from tallboy_daemon.store.tables.rules import Rules
from tallboy_daemon.text import blanking
from tallboy_daemon.text.spellings import Spellings


def not_here(db: Db, owner: str, held: Collection[int]) -> set[int]:
    """Those of the keys that name nothing in this store."""
    messages = column(db, f"SELECT uid FROM messages WHERE uid IN {EACH}", (array(held),))
    memories = column(db, "SELECT uid FROM memories JOIN items ON id = item WHERE +user = ?", (owner,))
    sessions = column(db, "SELECT name FROM sessions WHERE user = ? AND messages > 0", (owner,))
    return set(held).difference(
        messages,
        (keys.uid(owner, keys.MEMORY, id) for id in memories),
        (keys.uid(owner, keys.TITLE, name) for name in sessions),
    )


def ruled_out(db: Db, owner: str, wing: int, found: dict[int, Record]) -> list[int]:
    """The keys of the records that one of the owner's rules erases."""
    rules, name = Rules(db, owner, shared=True), wings.name_of(db, wing)

    def is_selected(record: Record) -> bool:
        if isinstance(record, records.Session):  # It goes with its last message.
            record = records.Message(
                user=AUTHOR,
                id="",
                wing=name,
                session=record.id,
                agent=record.agent,
                role="user",
                time=record.ended,
                text="",
            )
        made = selecting.latest_rule(rules, record, name)
        return made is not None and times.from_datetime(record.born or record.time) <= made

    return [key for key, record in found.items() if is_selected(record)]


def holding(found: dict[int, Record], text: str, any_spelling: bool) -> list[int]:
    """The keys of the records in which a `forget` would blank something."""
    sought = Spellings(text) if any_spelling else text

    def said(record: Record) -> list[object]:
        if isinstance(record, records.Session):
            return [name for _, name in record.branches]
        if isinstance(record, records.Memory):
            return [record.text, record.summary, record.tags, record.metadata]
        return [record.text, *record.commits, *(change.path for change in record.changes)]

    return [key for key, record in found.items() if blanking.without(said(record), sought) != said(record)]


def sessions_of(record: Record) -> set[str | None]:
    if isinstance(record, records.Session):
        return {record.id}
    turns = record.turns if isinstance(record, records.Message) else ()
    return {record.session, *(turn.session for turn in turns)}


def state_once_forgotten(record: Record) -> State:
    """A session may go on."""
    return "withdrawn" if isinstance(record, records.Session) else "erased"

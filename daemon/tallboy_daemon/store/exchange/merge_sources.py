"""Settles which document a source has, when two stores gave it different texts."""

from tallboy_daemon.store.engine.sql import Db, column, one
from tallboy_daemon.store.exchange import records
from tallboy_daemon.store.exchange.contents import CutMessage
from tallboy_daemon.store.exchange.merge import Merge
from tallboy_daemon.store.tables import documents, messages, sources, stamps


def _claimed_at(cut: CutMessage, path: str) -> int:
    return cut.record.clocks.get(f"source.{path}") or cut.version.history.latest


def _holders(db: Db, merge: Merge, record: records.Message, path: str) -> tuple[list[int], int]:
    """The wing's documents of that source, and the source."""
    user = merge.translation.user(record.user)
    source = one(db, "SELECT id FROM sources WHERE path = ? AND user = ?", (path, user))
    return documents.of_source(db, merge.known_wing(db, user, record.wing), source), source


def _has_lost(db: Db, merge: Merge, cut: CutMessage, path: str) -> bool:
    """Whether a store that had it has given the source another text since."""
    record = cut.record
    return any(
        documents.replaces(clocks, [record.id, *record.aliases], _claimed_at(cut, path))
        for clocks in stamps.of(db, "message", _holders(db, merge, record, path)[0]).values()
    )


def is_outdated(db: Db, merge: Merge, cut: CutMessage) -> bool:
    paths = list(filter(None, [cut.record.source, *cut.record.sightings]))
    return bool(paths) and all(_has_lost(db, merge, cut, path) for path in paths)


def claim(db: Db, merge: Merge, cut: CutMessage, message: int, path: str) -> None:
    """It takes the source only from a document that its own store knew."""
    documents.note_replaced(db, message, cut.record.clocks)
    if _has_lost(db, merge, cut, path):
        sql = "SELECT source FROM sightings WHERE message = ?"
        if others := column(db, sql, (message,)):
            messages.set_source(db, [message], others[0])
        return
    holders, source = _holders(db, merge, cut.record, path)
    for holder in set(holders) - {message}:
        known = documents.replaces(
            cut.record.clocks, documents.ids(db, holder), documents.claim(db, holder, source)
        )
        if known and documents.drop_source(db, holder, source):
            messages.remove(db, [holder])
    source = sources.ensure(db, merge.translation.user(cut.record.user), path)
    sources.add_sightings(db, source, [message])
    field = stamps.source_field(source)
    if (clock := cut.record.clocks.get(f"source.{path}", 0)) > stamps.get(db, "message", message, field):
        stamps.put(db, "message", message, field, clock)

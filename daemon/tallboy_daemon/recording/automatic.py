"""Keeps what a machine wrote from passing for the user's words, and from bringing back what was forgotten."""

from typing import TYPE_CHECKING

from tallboy_daemon.store.access import automatic
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import sessions, tombstones

if TYPE_CHECKING:
    from tallboy_daemon.recording.intake import Prepared


def recast(db: Db, prepared: "Prepared", session: int | None) -> None:
    """Add what is known of the session from earlier batches. An automatic session's prompts become briefs."""
    stored, parent = automatic.of(db, session)
    prepared.parent = parent or prepared.parent
    if stored is False or prepared.automatic is None:
        prepared.automatic = stored
    for arrival in prepared.arrivals if prepared.automatic else ():
        if arrival.message.role == "user" and not arrival.message.inherited:
            arrival.message.role, arrival.statements = "brief", []


def bury_quotations(db: Db, prepared: "Prepared", met: set[int]) -> set[int]:
    """Buries those of the new messages that may quote what the parent has lost, and returns their uids.

    The lost words are not there to compare, so all briefs and copies go; and all else, if the parent is gone.
    """
    user, parent = prepared.user, prepared.parent
    new = [a for a in prepared.arrivals if a.uid not in met] if parent else []
    # Every erasure buries the titles of the sessions that it touches.
    if not (new and parent and tombstones.is_tombstoned(db, user, keys.TITLE, parent)):
        return set()
    orphaned = not sessions.has_messages(db, user, parent)
    left_out = {
        a.uid
        for a in new
        if a.message.copied or (prepared.automatic and (orphaned or a.message.role == "brief"))
    }
    if left_out:
        tombstones.add_now(db, user, [*left_out, keys.uid(user, keys.TITLE, prepared.session)], "skipped")
    return left_out

"""Layer L1: the pinned and the most salient memories, and where the latest sessions left off."""

from tallboy_daemon.context.recipient import BRIEF, WHOLE, Pick, Recipient
from tallboy_daemon.search.substance import has_subjects
from tallboy_daemon.store.access import story
from tallboy_daemon.store.engine.sql import Db

PINNED, SALIENT, SESSIONS = 20, 5, 2
"""How many of each at most."""
LOOKED_AT_SESSIONS, LOOKED_AT_REMARKS = 6, 30
WITH_FORKS = 30
"""How many sessions are listed, of which some only repeat another."""


def choose(db: Db, recipient: Recipient, scale: float) -> tuple[list[Pick], list[Pick]]:
    """The pinned memories; and by priority the most salient, and where the latest sessions left off.

    They are chosen before what was served is taken out, or each turn would bring the next most salient.
    """
    where = recipient.selection.where
    pinned = story.salient(db, where, round(PINNED * scale), pinned=True)
    salient = story.salient(db, where, round(SALIENT * scale), pinned=False)
    # Told once: a session that runs beside this one would otherwise bring a new ending on every turn.
    endings = [] if recipient.served else _endings(db, recipient)
    rest = recipient.unserved([*salient[:2], *endings, *salient[2:]])
    order = [*pinned, *salient, *endings]
    return (
        [Pick(item, "L1", WHOLE, order.index(item)) for item in recipient.unserved(pinned)],
        [Pick(item, "L1", BRIEF, order.index(item)) for item in rest],
    )


def _endings(db: Db, recipient: Recipient) -> list[int]:
    """The summary or last request of each session, and the last answer of the latest."""
    where, found = recipient.selection.where, list[list[int]]()
    latest = story.latest_sessions(db, recipient.visibility, recipient.selection, WITH_FORKS)
    requests = set[int | None]()
    for session in story.forks_last(db, latest)[:LOOKED_AT_SESSIONS]:
        remarks = story.last_remarks(db, where, session, LOOKED_AT_REMARKS)
        last = {remark.role: remark.item for remark in reversed(remarks) if has_subjects(remark.text, 2)}
        if "user" in last and last["user"] in requests:
            continue  # A fork in which nothing new was asked.
        requests.add(last.get("user"))
        subject = story.summary(db, where, session) or last.get("user")
        if told := [item for item in (subject, last.get("assistant")) if item]:
            found.append(told[:1] if found else told)
        if len(found) == SESSIONS:
            break
    return [item for told in found for item in told]

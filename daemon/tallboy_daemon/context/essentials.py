"""Layer L1: the pinned and the most salient memories, and where the latest sessions left off."""

from tallboy_daemon.context.recipient import BRIEF, WHOLE, Pick, Recipient
from tallboy_daemon.store.access import dialogue, story
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.work import outline

PINNED, SALIENT, SESSIONS = 20, 5, 2
"""How many of each at most."""
LOOKED_AT_SESSIONS, LOOKED_AT = 6, 300
"""And how many of the last messages of each."""
WITH_FORKS = 30
"""How many sessions are listed, of which some only repeat another."""


def choose(db: Db, recipient: Recipient, scale: float) -> tuple[list[Pick], list[Pick]]:
    """The pinned memories; and by priority the most salient, and where the latest sessions left off.

    They are chosen before what was served is taken out, or each turn would bring the next most salient.
    """
    where = story.without_teammates(recipient.selection.where, recipient.visibility)
    pinned = story.salient(db, where, round(PINNED * scale), pinned=True)
    salient = story.salient(db, where, round(SALIENT * scale), pinned=False)
    # Told once: a session that runs beside this one would otherwise bring a new ending on every turn.
    endings = [] if recipient.served else _endings(db, recipient)
    rest = recipient.unserved([*salient[:2], *endings, *salient[2:]])
    order = [*pinned, *salient, *endings]
    why = (
        dict.fromkeys(salient, "It is among the most salient memories.")
        | dict.fromkeys(endings, "It is where an earlier session left off.")
        | dict.fromkeys(pinned, "It is pinned.")
    )
    return (
        [Pick(item, "L1", WHOLE, order.index(item), why=why[item]) for item in recipient.unserved(pinned)],
        [Pick(item, "L1", BRIEF, order.index(item), why=why[item]) for item in rest],
    )


def _endings(db: Db, recipient: Recipient) -> list[int]:
    """The summary or last request of each session, and the last report of the latest."""
    where, found = recipient.selection.where, list[list[int]]()
    latest = story.latest_sessions(db, recipient.visibility, recipient.selection, WITH_FORKS)
    requests = set[int | None]()
    for session in story.forks_last(db, latest)[:LOOKED_AT_SESSIONS]:
        said = outline.of(
            dialogue.said(db, where, session, ("user", "assistant"), among=LOOKED_AT, latest=True)
        )
        request = said.request.item if said.request else None
        if request and request in requests:
            continue  # A fork in which nothing new was asked.
        requests.add(request)
        subject = story.summary(db, where, session) or request
        if told := [item for item in (subject, said.report.item if said.report else None) if item]:
            found.append(told[:1] if found else told)
        if len(found) == SESSIONS:
            break
    return [item for told in found for item in told]

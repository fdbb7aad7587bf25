"""Which of a conversation's messages may be recorded."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct

from tallboy.settings import Settings
from tallboy_daemon.projects import Project
from tallboy_daemon.store import lineages, pauses, tombstones, wings
from tallboy_daemon.store.messages import Known
from tallboy_daemon.store.sql import Db

if TYPE_CHECKING:
    from tallboy_daemon.recording.intake import Arrival, Prepared


class Reading(Struct):
    """What the recorder knows of when a log was written."""


def admit(
    db: Db,
    settings: Settings,
    prepared: Prepared,
    wing: int | None,
    known: dict[int, Known],
    buried: set[int],
) -> list[Arrival] | None:
    """Leave out what was erased, and what was said before a flush or during a pause."""
    wing = wing or wings.find(db, prepared.user, prepared.place)
    if _is_excluded(db, settings, prepared, wing):
        return None
    agent_paused_since = pauses.paused_agents(db).get(prepared.agent or "")
    paused = agent_paused_since is not None or pauses.is_paused(db, prepared.user)
    if prepared.source:
        cutoffs = tombstones.cutoffs(db, prepared.user, wing)
        if agent_paused_since is not None:
            cutoffs.append(tombstones.Cutoff(agent_paused_since, None))
    else:  # Handed to us on purpose, so only a pause stops it, whatever its time.
        cutoffs = [tombstones.Cutoff(None, None)] if paused else []
    cut = {a.uid for a in prepared.arrivals if any(c.covers(a.message.time) for c in cutoffs)}
    if traced := {a.uid: a.message.lineage for a in prepared.arrivals if a.message.lineage}:
        forgotten = lineages.buried(db, prepared.user, traced.values())
        cut |= {uid for uid, lineage in traced.items() if lineage in forgotten}
    if cut := cut.difference(known):
        # An undated message would get a later time on its next reading.
        tombstones.bury(db, prepared.user, cut, "skipped")
    if paused:  # What a message gains now is said during the pause, whatever its time.
        grown = {a.uid for a in prepared.arrivals if a.uid in known and a.body.hash != known[a.uid].hash}
        tombstones.bury(db, prepared.user, grown, "skipped")
        buried |= grown
        prepared.title = None
    return [a for a in prepared.arrivals if a.uid in known or not (a.uid in buried or a.uid in cut)]


def _is_excluded(db: Db, settings: Settings, prepared: Prepared, wing: int | None) -> bool:
    project = prepared.place
    if isinstance(project, Project) and any(map(project.is_under, settings.recording.exclude)):
        return True
    return wings.is_excluded(db, wing)

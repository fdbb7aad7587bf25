"""Which of a conversation's messages may be recorded, and in which wing.

A log's clock may be wrong, so what was read when counts too. A message is *born* at the later of its own time and
the last time that its log was seen without it.
"""

from collections.abc import Callable
from itertools import takewhile

from tallboy.settings import Settings
from tallboy_daemon.recording.preparing import Prepared, PreparedMessage
from tallboy_daemon.runtime import projects, times
from tallboy_daemon.runtime.projects import Project
from tallboy_daemon.store.access import automatic
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import logs, marks, moving, pauses, sessions, tombstones, wings
from tallboy_daemon.store.tables.messages import StoredMessage
from tallboy_daemon.store.tables.tombstones import Cutoff

WORST_CLOCK = times.DAY
"""In a log that has just appeared, an older message is taken for a copy, and not for the work of a slow clock."""
COARSEST_FILE_TIME = 5000
"""Milliseconds. Some file systems round a file's time."""
WITH_OBSERVERS = ("claude-code",)
"""The agents whose automatic sessions, if they name no parent, are observers of some other session."""
UNTITLED = "untitled"
"""The key is the name of a session with a gap. An agent's later titles may tell of what was left out."""


def admit(
    db: Db,
    settings: Settings,
    prepared: Prepared,
    session: int | None,
    wing: int | None,
    known: dict[int, StoredMessage],
    tombstoned: set[int],
) -> list[PreparedMessage] | None:
    """Leave out what was erased, or said before a flush, during a pause or while excluded.

    None if the project is excluded. `wing` is the session's, if it has one; `tombstoned` gains what may not change.
    """
    _mark_briefs(db, prepared, session)
    tombstoned |= _leave_out_quotations(db, prepared, known.keys() | tombstoned)
    tombstoned |= _leave_out_observations(db, prepared, known.keys() | tombstoned)
    user, reading = prepared.user, prepared.reading
    project = prepared.project or (prepared.place if isinstance(prepared.place, Project) else None)
    prepared.place = place(db, prepared)
    places = [wing or wings.find(db, user, prepared.place)]
    if project and project != prepared.place:
        places.append(wings.find(db, user, project))
    excluded = is_excluded(db, settings, user, project, *places)
    spans = pauses.spans(db, user, [prepared.agent], places, project)
    paused = any(span.until is None for span in spans)

    new = [a for a in prepared.messages if a.uid not in known and a.uid not in tombstoned]
    if prepared.source:
        cutoffs = [each for wing in places for each in tombstones.cutoffs(db, user, wing)]
        is_cut = _judge(prepared, new, [*spans, *cutoffs])
        cut = {a.uid for a in new if is_cut(a)} | _amid_erased(db, prepared, known, tombstoned)
    else:  # Handed to us on purpose, so only a pause stops it, whatever its time.
        cut = {a.uid for a in new if paused and not excluded}
    if traced := {a.uid: a.message.lineage for a in new if a.message.lineage}:
        forgotten = tombstones.tombstoned_lineages(db, user, traced.values())
        cut |= {uid for uid, lineage in traced.items() if lineage in forgotten}
    # What a message gains now is said during the pause, whatever its time.
    grown = {
        a.uid for a in prepared.messages if paused and a.uid in known and a.body.hash != known[a.uid].hash
    }
    if prepared.source and not (reading or prepared.log_pass):
        doubtful = _perhaps_erased(db, prepared, prepared.source)
        cut |= {a.uid for a in doubtful if a.uid not in known} - tombstoned
        grown |= {a.uid for a in doubtful if a.uid in known and a.body.length > known[a.uid].length}
    # On its next reading, a message may have another time, and nothing will tell when it was written.
    tombstones.add_now(db, user, cut | grown, "skipped")
    tombstoned |= grown

    retitled = prepared.title and reading and any(s.until is None and s.covers(reading.after) for s in spans)
    if prepared.source and (cut or grown or retitled):
        tombstones.add_now(db, user, [keys.uid(user, UNTITLED, prepared.session)], "skipped")
    if prepared.title and (paused or tombstones.is_tombstoned(db, user, UNTITLED, prepared.session)):
        prepared.title = None
    if excluded:
        return None
    return [a for a in prepared.messages if a.uid in known or not (a.uid in tombstoned or a.uid in cut)]


def is_excluded(db: Db, settings: Settings, user: str, project: Project | None, *places: int | None) -> bool:
    if any(wings.is_excluded(db, wing) for wing in places):
        return True
    marked = [mark.folder for mark in marks.of_user(db, user) if mark.excluded]
    named = map(projects.from_settings, settings.recording.exclude)
    return project is not None and any(map(project.is_under, [*marked, *named]))


def place(db: Db, prepared: Prepared) -> str | Project:
    """A source's or an import's `wing` does not take a session out of a private folder."""
    project = prepared.project
    if project and project != prepared.place and wings.is_private_project(db, prepared.user, project):
        return project
    return prepared.place


def follow_marks(db: Db, settings: Settings, user: str) -> None:
    """Move the sessions that a source's `wing` took in before their folder was private."""
    named = [wings.named(db, user, source.wing) for source in settings.recording.sources if source.wing]
    for session, cwd in logs.sessions_in(db, [wing for wing in named if wing]):
        take_out(db, user, session, projects.locate(cwd))


def take_out(db: Db, user: str, session: int, project: Project) -> None:
    """Out of an open wing, if it began in a private folder."""
    wing = sessions.wing_of(db, session)
    if wing and not wings.is_private(db, wing) and wings.is_private_project(db, user, project):
        moving.move_session(db, session, wings.ensure(db, user, project))


def _perhaps_erased(db: Db, prepared: Prepared, path: str) -> list[PreparedMessage]:
    """What the log held when format 1 read it, if an erasure may have covered the parts that it passed over."""
    until = logs.read_by_format_1(db, path)
    if until and (
        logs.format_1_erased_a_text(db)
        or tombstones.is_tombstoned(db, prepared.user, keys.TITLE, prepared.session)
    ):
        return [each for each in prepared.messages if each.message.time <= until]
    return []


def _amid_erased(
    db: Db, prepared: Prepared, known: dict[int, StoredMessage], tombstoned: set[int]
) -> set[int]:
    """What a source has only now learnt to read, in a stretch of a session that was erased before."""
    if not tombstoned or not tombstones.is_tombstoned(db, prepared.user, keys.TITLE, prepared.session):
        return set()
    stretch = list(takewhile(lambda each: each.uid not in known, prepared.messages))
    end = max((a.message.time for a in stretch if a.uid in tombstoned), default=-times.LATEST)
    return {a.uid for a in stretch if a.message.time < end} - tombstoned


def _judge(
    prepared: Prepared, new: list[PreparedMessage], cutoffs: list[Cutoff]
) -> Callable[[PreparedMessage], bool]:
    """Makes the test of whether a new message falls in one of the cut-offs."""
    reading, now = prepared.reading, times.now()
    if not cutoffs:
        return lambda _: False
    fresh = {each.uid for each in new}
    # Some logs date only their first line, and the others repeat that time.
    repeated = {each.message.time for each in prepared.messages if each.uid not in fresh}
    spans = [cutoff for cutoff in cutoffs if cutoff.since is not None]

    def is_cut(each: PreparedMessage) -> bool:
        time = each.message.time
        by_its_clock = any(cutoff.covers(time) for cutoff in cutoffs)
        if not reading or each.message.inherited or (reading.first and time < now - WORST_CLOCK):
            return by_its_clock
        if not reading.appended and reading.modified + COARSEST_FILE_TIME < reading.after:
            return by_its_clock
        born = max(time, reading.after)
        if reading.appended or (time in repeated and not reading.first):
            return any(cutoff.covers(born) for cutoff in cutoffs)
        return by_its_clock or any(span.covers(born) for span in spans)

    return is_cut


def _mark_briefs(db: Db, prepared: Prepared, session: int | None) -> None:
    """An automatic session's prompts are not the user's words. An earlier batch may have shown it to be one."""
    stored, parent = automatic.of(db, session)
    prepared.parent = parent or prepared.parent
    if stored is False or prepared.automatic is None:
        prepared.automatic = stored
    for each in prepared.messages if prepared.automatic else ():
        if each.message.role == "user" and not each.message.inherited:
            each.message.role, each.statements = "brief", []


def _leave_out_quotations(db: Db, prepared: Prepared, met: set[int]) -> set[int]:
    """Tombstones those of the new messages that may quote what the parent has lost, and returns their uids.

    The lost words are not there to compare, so all briefs and copies go; and all else, if the parent is gone.
    """
    user, parent = prepared.user, prepared.parent
    new = [a for a in prepared.messages if a.uid not in met] if parent else []
    # Every erasure tombstones the titles of the sessions that it touches.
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


def _leave_out_observations(db: Db, prepared: Prepared, met: set[int]) -> set[int]:
    """Likewise for an observer: its briefs from the hour after anything that is erased."""
    if not prepared.automatic or prepared.parent or prepared.agent not in WITH_OBSERVERS:
        return set()
    briefs = [a for a in prepared.messages if a.uid not in met and a.message.role == "brief"]
    left_out = {a.uid for a in briefs if tombstones.follows_erased(db, prepared.user, a.message.time)}
    if left_out:
        title = keys.uid(prepared.user, keys.TITLE, prepared.session)
        tombstones.add_now(db, prepared.user, [*left_out, title], "skipped")
    return left_out

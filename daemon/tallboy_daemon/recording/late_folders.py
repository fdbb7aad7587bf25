"""Some agents name a session's folder only after its first words, which would pass by the folder's marks."""

from tallboy.settings import Settings
from tallboy_daemon.recording import admission
from tallboy_daemon.recording.preparing import DEFAULT_WING, Prepared
from tallboy_daemon.runtime import times
from tallboy_daemon.sources.registry import SOURCES
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import marks, moving, sessions, wings

WAIT_MILLISECONDS = 120_000
"""After this, a session is taken to have no folder."""


def awaited(db: Db, settings: Settings, batch: list[Prepared]) -> list[str]:
    """The sessions that have just begun without a folder, if the user keeps any folder out or private."""
    return [
        each.session
        for each in batch
        if each.messages
        and not each.project
        and times.now() - each.messages[0].message.time < WAIT_MILLISECONDS
        and not sessions.wing_of(db, sessions.named(db, each.user, each.session))
        and (settings.recording.exclude or marks.of_user(db, each.user))
    ]


def follow(db: Db, settings: Settings, prepared: Prepared, session: int) -> None:
    """Move a session that had no folder to its project's wing. An excluded folder is given none."""
    user, project = prepared.user, prepared.project
    source = SOURCES.get(prepared.agent or "") if prepared.source else None
    if not (source and source.names_folder_late and project):
        return
    wing = sessions.wing_of(db, session)
    if not wing or wing != wings.named(db, user, DEFAULT_WING):
        return
    if wings.find(db, user, project) or not admission.is_excluded(db, settings, user, project):
        moving.move_session(db, session, wings.ensure(db, user, project))

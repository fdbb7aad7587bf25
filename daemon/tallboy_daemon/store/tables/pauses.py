"""Spans of time that are not recorded: pauses, and exclusions. A user's pause is a cut-off without an end."""

from collections.abc import Collection

from tallboy_daemon.runtime import projects, times
from tallboy_daemon.runtime.projects import Project
from tallboy_daemon.store.engine.sql import EACH, Db, array, column, one, rows
from tallboy_daemon.store.tables.tombstones import Cutoff


def is_paused(db: Db, user: str) -> bool:
    sql = "SELECT 1 FROM cutoffs WHERE reason = 'paused' AND until IS NULL AND coalesce(user, ?1) = ?1"
    return bool(one(db, sql, (user,)))


def spans(
    db: Db, user: str, agents: Collection[str | None], wings: Collection[int | None], project: Project | None
) -> list[Cutoff]:
    """The pauses, past and present, of a user and of agents, and the exclusions of wings and of a project's folder."""
    sql = f"""SELECT since, until FROM cutoffs WHERE reason = 'paused' AND coalesce(user, ?) = ?
                  AND (wing IS NULL OR wing IN {EACH})
              UNION SELECT since, until FROM pauses WHERE agent IN {EACH} OR wing IN {EACH}"""
    found = rows(db, sql, (user, user, array(wings), array(agents), array(wings)))
    sql = """SELECT folder, 1, since, until FROM pauses WHERE folder IS NOT NULL
             UNION ALL SELECT f.folder, 0, since, until FROM pauses JOIN wing_folders f USING (wing) WHERE user = ?"""
    if project:
        found += [
            span
            for folder, named, *span in rows(db, sql, (user,))
            if project.is_under(folder) and (named or not projects.holds_home(folder))
        ]
    return [Cutoff(since, until) for since, until in found]


def pause(db: Db, user: str | None) -> None:
    """None is everyone."""
    if not one(db, "SELECT 1 FROM cutoffs WHERE reason = 'paused' AND until IS NULL AND user IS ?", (user,)):
        db.execute("INSERT INTO cutoffs (reason, user, since) VALUES ('paused', ?, ?)", (user, times.now()))


def resume(db: Db, user: str | None) -> None:
    sql = "UPDATE cutoffs SET until = ? WHERE reason = 'paused' AND until IS NULL AND user IS ?"
    db.execute(sql, (times.now(), user))


def paused_agents(db: Db) -> list[str]:
    return column(db, "SELECT agent FROM pauses WHERE agent IS NOT NULL AND until IS NULL ORDER BY agent")


def was_recorded(db: Db, agent: str) -> bool:
    return bool(one(db, "SELECT 1 FROM sessions WHERE agent = ? LIMIT 1", (agent,)))


def switch_agent(db: Db, agent: str, *, paused: bool) -> None:
    others = set(paused_agents(db)) - {agent}
    _keep_open(db, "agent", others | {agent} if paused else others)


def follow_wings(db: Db) -> None:
    _keep_open(db, "wing", column(db, "SELECT id FROM wings WHERE excluded"))


def follow_settings(db: Db, excluded: Collection[str]) -> None:
    _keep_open(db, "folder", set(map(projects.from_settings, excluded)))


def _keep_open(db: Db, subject: str, wanted: Collection[object]) -> None:
    """Begin a span for each of `wanted` that has none, and end those of the others."""
    lasting, values = f"{subject} IS NOT NULL AND until IS NULL", (times.now(), array(wanted))
    db.execute(f"UPDATE pauses SET until = ? WHERE {lasting} AND {subject} NOT IN {EACH}", values)
    db.execute(
        f"""INSERT INTO pauses ({subject}, since) SELECT value, ? FROM json_each(?)
            WHERE value NOT IN (SELECT {subject} FROM pauses WHERE {lasting})""",
        values,
    )

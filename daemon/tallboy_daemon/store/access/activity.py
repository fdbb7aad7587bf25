"""What sessions changed, committed and ran, in bulk and without their text. `where` is on steps, as `s`."""

from collections.abc import Iterable

from msgspec import Struct

from tallboy_daemon.store.engine.sql import EACH, Db, Where, array, one, rows

_SESSION = "(SELECT session FROM items WHERE message = s.call LIMIT 1)"


class Heading(Struct):
    """A session's own facts."""

    session: int
    name: str
    agent: str | None
    wing: int
    ended: int
    automatic: bool | None
    machine: str | None


class Edit(Struct, gc=False):
    call: int
    session: int
    wing: int
    time: int
    path: str
    change_type: str


class Commit(Struct, gc=False):
    call: int
    session: int
    wing: int
    time: int
    result: int
    hash: str


class Run(Struct, gc=False):
    """The latest time that a command ended so."""

    time: int
    call: int
    wing: int
    gist: str
    failed: bool


_HEADINGS = "SELECT s.id, s.name, s.agent, s.wing, s.ended, s.automatic, s.machine FROM sessions s"


def heading(db: Db, session: int) -> Heading:
    return Heading(*one(db, f"{_HEADINGS} WHERE s.id = ?", (session,)))


def headings(db: Db, sessions: Where) -> list[Heading]:
    """Newest first. Here `s` is the sessions table."""
    sql = f"{_HEADINGS} WHERE {sessions.sql} ORDER BY s.ended DESC"
    return [Heading(*row) for row in rows(db, sql, sessions.params)]


def _steps(session: int | None) -> str:
    """A session's are found through its turns, which hold those that it inherited too."""
    if session is None:
        return "steps s"
    return f"turns t CROSS JOIN steps s ON t.session = {session:d} AND s.call = t.message"


def edits(db: Db, where: Where, session: int | None = None, limit: int = -1) -> list[Edit]:
    """Newest first."""
    sql = f"""SELECT s.call, {_SESSION}, s.wing, s.time, s.path, s.change_type FROM (
                  SELECT s.call, s.wing, s.time, c.path, c.change_type FROM {_steps(session)}
                  CROSS JOIN changes_made c ON c.message = s.call WHERE {where.sql}
                  ORDER BY s.time DESC, s.call DESC LIMIT ?) s ORDER BY s.time DESC, s.call DESC"""
    return [Edit(*row) for row in rows(db, sql, (*where.params, limit))]


def in_wings_or_at(where: Where, wings: Iterable[int], paths: Iterable[str]) -> Where:
    """For `edits`. Most projects have a file of a name such as `README.md`."""
    sql = f"+s.wing IN {EACH} OR replace(c.path, '\\', '/') IN {EACH}"
    return where.also(sql, array(wings), array(paths))


def commits(db: Db, where: Where, session: int | None = None) -> list[Commit]:
    """Oldest first."""
    sql = f"""SELECT s.call, {_SESSION}, s.wing, s.time, s.result, c.hash FROM {_steps(session)}
              CROSS JOIN commits c ON c.message = s.result WHERE {where.sql} ORDER BY s.time, s.call"""
    found = [Commit(*row) for row in rows(db, sql, where.params)]
    first = {(commit.session, commit.hash[:7]): commit for commit in reversed(found)}
    return [commit for commit in found if first[commit.session, commit.hash[:7]] is commit]


def runs(db: Db, where: Where, session: int | None = None) -> list[Run]:
    """Of the commands that do work, oldest first."""
    sql = f"""SELECT r.time, r.call, r.wing, g.text, r.failed FROM (
                  SELECT max(printf('%016d %016d', s.time, s.call)), s.time, s.call, s.wing, s.gist,
                      s.outcome = 'failed' AS failed
                  FROM {_steps(session)}
                  WHERE +s.gist IS NOT NULL AND +s.outcome IN ('passed', 'failed') AND {where.sql}
                  GROUP BY +s.wing, +s.gist, failed) r
              CROSS JOIN gists g ON g.id = r.gist ORDER BY r.time, r.call"""
    return [Run(*row) for row in rows(db, sql, where.params)]


def errors(db: Db, where: Where) -> list[tuple[int, int, int, int]]:
    """The term of each error of each failed command, with its wing, session and call. Newest first."""
    sql = f"""SELECT e.term, s.wing, {_SESSION}, s.call FROM steps s INDEXED BY steps_failed
              CROSS JOIN step_terms e ON e.message = s.result
              WHERE s.outcome = 'failed' AND s.gist IS NOT NULL AND {where.sql} ORDER BY s.time DESC, s.call DESC"""
    return rows(db, sql, where.params)


def counts(db: Db, where: Where) -> dict[int, tuple[int, int]]:
    """By wing: the commands that were run, and those of them that did work and failed."""
    sql = f"""SELECT s.wing, count(*), total(s.outcome = 'failed' AND s.gist IS NOT NULL) FROM steps s
              WHERE s.kind = 'command' AND {where.sql} GROUP BY +s.wing"""
    return {wing: (run, int(failed)) for wing, run, failed in rows(db, sql, where.params)}

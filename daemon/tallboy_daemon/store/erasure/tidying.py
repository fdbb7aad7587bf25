"""After a removal, drops the names and counts that nothing refers to any more."""

import os

from tallboy_daemon.store.access import audit
from tallboy_daemon.store.engine.sql import EACH, Db, array, column, rows
from tallboy_daemon.store.erasure.plans import Plan


def tidy(db: Db, plan: Plan, sessions: set[int], sources: list[int]) -> None:
    """`sessions` and `sources` are those that lost something."""
    _drop_sessions(db, sessions)
    if plan.everything:
        sources = column(db, "SELECT id FROM sources WHERE user = ?", (plan.visibility.user,))
        _drop_wings(db, plan)
        audit.drop_names(db, plan.visibility)
    _drop_sources(db, sources)
    _drop_counts(db, plan.visibility.user)


def _drop_sessions(db: Db, sessions: set[int]) -> None:
    db.execute(
        f"""DELETE FROM sessions WHERE id IN {EACH} AND messages = 0 AND NOT EXISTS (
                SELECT 1 FROM items INDEXED BY memories_by_session WHERE message IS NULL AND session = sessions.id)""",
        (array(sessions),),
    )


def _drop_sources(db: Db, sources: list[int]) -> None:
    dropped = rows(
        db,
        f"""DELETE FROM sources WHERE id IN {EACH} AND NOT EXISTS (SELECT 1 FROM sightings WHERE source = sources.id)
            AND id NOT IN (SELECT source FROM items WHERE message IS NULL AND source IS NOT NULL) RETURNING path""",
        (array(sources),),
    )
    # While a log exists, the place where reading stopped must stay.
    db.executemany("DELETE FROM logs WHERE path = ?", [row for row in dropped if not os.path.exists(row[0])])
    db.executemany("UPDATE logs SET cursor = json_remove(cursor, '$.state.remote') WHERE path = ?", dropped)


def _drop_counts(db: Db, user: str) -> None:
    db.execute(
        "DELETE FROM tallies WHERE wing AND NOT EXISTS (SELECT 1 FROM items WHERE wing = tallies.wing)"
    )
    db.execute("DELETE FROM tallies WHERE NOT wing AND memories = 0")
    db.execute("DELETE FROM activity WHERE drawers = 0")
    db.execute(
        """UPDATE wings SET exact_refused = 0, near_refused = 0
           WHERE user = ? AND NOT EXISTS (SELECT 1 FROM items WHERE wing = wings.id)""",
        (user,),
    )


def _drop_wings(db: Db, plan: Plan) -> None:
    """A mark stays, or the project would be recorded or served again. So does a wing with a cut-off of its own."""
    user = plan.visibility.user
    db.execute(
        f"UPDATE sessions SET wing = NULL WHERE id IN {EACH} AND messages = 0", (array(plan.sessions),)
    )
    db.execute(
        """DELETE FROM wings WHERE user = ? AND NOT private AND NOT excluded
           AND NOT EXISTS (SELECT 1 FROM items WHERE wing = wings.id)
           AND NOT EXISTS (SELECT 1 FROM sessions WHERE wing = wings.id)
           AND NOT EXISTS (SELECT 1 FROM cutoffs WHERE wing = wings.id)""",
        (user,),
    )

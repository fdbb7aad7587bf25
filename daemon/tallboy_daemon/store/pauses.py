"""Pauses of recording. A user's is a cut-off without an end; an agent's is kept only while it lasts."""

import json

from tallboy_daemon import times
from tallboy_daemon.store.sql import Db, get_meta, one, set_meta


def is_paused(db: Db, user: str) -> bool:
    sql = "SELECT 1 FROM cutoffs WHERE reason = 'paused' AND until IS NULL AND coalesce(user, ?1) = ?1"
    return bool(one(db, sql, (user,)))


def was_paused(db: Db, user: str, time: int) -> bool:
    sql = """SELECT 1 FROM cutoffs WHERE reason = 'paused' AND coalesce(user, ?1) = ?1
             AND since <= ?2 AND (until IS NULL OR ?2 < until)"""
    return bool(one(db, sql, (user, time)))


def pause(db: Db, user: str | None) -> None:
    """None is everyone."""
    if not one(db, "SELECT 1 FROM cutoffs WHERE reason = 'paused' AND until IS NULL AND user IS ?", (user,)):
        db.execute("INSERT INTO cutoffs (reason, user, since) VALUES ('paused', ?, ?)", (user, times.now()))


def resume(db: Db, user: str | None) -> None:
    sql = "UPDATE cutoffs SET until = ? WHERE reason = 'paused' AND until IS NULL AND user IS ?"
    db.execute(sql, (times.now(), user))


def paused_agents(db: Db) -> dict[str, int]:
    """Each with the time at which its pause began."""
    agents: dict[str, int] = json.loads(get_meta(db, "agent_pauses") or "{}")
    return agents


def switch_agent(db: Db, agent: str, *, paused: bool) -> None:
    agents = paused_agents(db)
    if paused:
        agents.setdefault(agent, times.now())
    else:
        agents.pop(agent, None)
    set_meta(db, "agent_pauses", json.dumps(agents, sort_keys=True))

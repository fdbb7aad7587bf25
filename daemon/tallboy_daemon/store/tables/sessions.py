"""Writing sessions and the order of their messages."""

from collections.abc import Collection

from tallboy_daemon.store.engine.sql import EACH, Db, array, one


def named(db: Db, user: str, name: str) -> int | None:
    session: int | None = one(db, "SELECT id FROM sessions WHERE name = ? AND user = ?", (name, user))
    return session


def ensure(db: Db, user: str, name: str) -> int:
    return named(db, user, name) or int(
        one(db, "INSERT INTO sessions (user, name) VALUES (?, ?) RETURNING id", (user, name))
    )


def wing_of(db: Db, session: int | None) -> int | None:
    wing: int | None = one(db, "SELECT wing FROM sessions WHERE id = ?", (session,))
    return wing


def has_messages(db: Db, user: str, name: str) -> bool:
    return bool(one(db, "SELECT messages FROM sessions WHERE name = ? AND user = ?", (name, user)))


def describe(
    db: Db, session: int, *, wing: int, agent: str | None, title: str | None, compacted: int | None
) -> None:
    """The first wing and agent stay; the latest title and compaction win."""
    db.execute(
        "UPDATE sessions SET wing = coalesce(wing, ?1), agent = coalesce(agent, ?2), title = coalesce(?3, title), "
        "compacted = coalesce(max(compacted, ?4), ?4, compacted) WHERE id = ?5",
        (wing, agent, title, compacted, session),
    )


def place(db: Db, session: int, machine: str | None) -> None:
    """The first machine stays."""
    db.execute(
        "UPDATE sessions SET machine = ?1 WHERE id = ?2 AND machine IS NULL AND ?1 NOT NULL",
        (machine, session),
    )


def place_older(db: Db, machine: str) -> None:
    """Format 1 noted no machine, so its sessions are taken for this one's."""
    if last := one(db, "DELETE FROM meta WHERE key = 'sessions_without_machine' RETURNING value"):
        db.execute("UPDATE sessions SET machine = ? WHERE id <= ? AND machine IS NULL", (machine, last))


def last_position(db: Db, session: int, source: int | None) -> int | None:
    """Of the session's last message from that source, or from anywhere."""
    position: int | None = one(
        db,
        "SELECT position FROM turns t WHERE session = ?1 AND (?2 IS NULL OR EXISTS "
        "(SELECT 1 FROM sightings WHERE message = t.message AND source = ?2)) ORDER BY position DESC LIMIT 1",
        (session, source),
    )
    return position


def positions(db: Db, session: int, messages: Collection[int]) -> dict[int, int]:
    sql = f"SELECT message, position FROM turns INDEXED BY turns_by_message WHERE session = ? AND message IN {EACH}"
    return dict(db.execute(sql, (session, array(messages))))


def add_turns(db: Db, session: int, turns: list[tuple[int, int, int]]) -> None:
    """Each is a position, a message and its time."""
    if not turns:
        return
    # In one statement, since the feed's trigger makes each statement keep a journal.
    sql = "INSERT INTO turns SELECT ?, value ->> 0, value ->> 1 FROM json_each(?)"
    db.execute(sql, (session, array(turns)))
    moments = [time for _, _, time in turns]
    db.execute(
        "UPDATE sessions SET messages = messages + ?1, started = coalesce(min(started, ?2), ?2), "
        "ended = coalesce(max(ended, ?3), ?3) WHERE id = ?4",
        (len(turns), min(moments), max(moments), session),
    )


def recount(db: Db, sessions: Collection[int]) -> None:
    """After messages were removed."""
    db.execute(
        f"""UPDATE sessions SET (messages, started, ended) = (
                SELECT count(DISTINCT t.message), min(i.time), max(i.time)
                FROM turns t JOIN items i ON i.message = t.message WHERE t.session = sessions.id)
            WHERE id IN {EACH}""",
        (array(sessions),),
    )

"""Counts of what a caller may see, from the running tallies."""

from collections import Counter

from tallboy.methods.privacy import User
from tallboy.methods.reading import Statistics
from tallboy.records import Page
from tallboy.words import ROOMS
from tallboy_daemon.runtime import times
from tallboy_daemon.store.access import tunnels
from tallboy_daemon.store.access.filters import Selection
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import EACH, Db, Where, array, one, rows
from tallboy_daemon.store.tables import teammates

ACTIVE_DAYS = 30


def tallies(visibility: Visibility) -> Where:
    """The rows of the tallies table, as `i`, that the caller may count."""
    where = Where("(i.user = ? OR i.scope = 'global') AND i.scope <> 'session'", (visibility.user,))
    return visibility.outside_hidden(where, "i.wing")


def count(
    db: Db, visibility: Visibility, selection: Selection, wings: tuple[int, ...] | None, size: int
) -> Statistics:
    where, sessions, own = tallies(visibility), visibility.sessions(), array(selection.wings)
    if wings is not None:
        where = where.also(f"i.wing IN {EACH}", array(wings))
        sessions = sessions.also(f"s.wing IN {EACH}", own)
    by_wing, by_room, totals = Counter[str](), dict.fromkeys(map(str, ROOMS), 0), Counter[str]()
    for wing, room, drawers, memories, repeats, folded in rows(
        db,
        f"""SELECT w.name, i.room, i.drawers, i.memories, i.repeats, i.folded
            FROM tallies i LEFT JOIN wings w ON w.id = i.wing WHERE {where.sql}""",
        where.params,
    ):
        if wing and drawers + memories:
            by_wing[wing] += drawers
        by_room[room] += drawers
        totals.update(drawers=drawers, memories=memories, repeats=repeats, folded=folded)
    exact, near = one(
        db, f"SELECT total(exact_refused), total(near_refused) FROM wings WHERE id IN {EACH}", (own,)
    )
    duplicates = totals["repeats"] + totals["folded"] + exact + near
    offered = totals["drawers"] + exact + near
    return Statistics(
        drawers=totals["drawers"],
        memories=totals["memories"],
        sessions=one(db, f"SELECT count(*) FROM sessions s WHERE {sessions.sql}", sessions.params),
        tunnels=_tunnels(db, visibility, wings),
        exact_duplicates=totals["repeats"] + int(exact),
        near_duplicates=totals["folded"] + int(near),
        hit_rate=min(1, duplicates / offered) if offered else 0,
        bytes=size if visibility.is_owner else 0,
        wings=dict(by_wing.most_common()),
        rooms=by_room,
        activity=_activity(db, own),
    )


def _tunnels(db: Db, visibility: Visibility, wings: tuple[int, ...] | None) -> int:
    where = tunnels.visible(visibility, wings)
    return int(one(db, f"SELECT count(*) FROM tunnels t WHERE {where.sql}", where.params))


def _activity(db: Db, wings: str) -> dict[str, int]:
    sql = f"""SELECT day, sum(drawers) FROM activity WHERE wing IN {EACH} AND drawers > 0
              GROUP BY day ORDER BY day DESC LIMIT ?"""
    days = rows(db, sql, (wings, ACTIVE_DAYS))
    return {times.to_datetime(day * times.DAY).date().isoformat(): drawers for day, drawers in reversed(days)}


def users(db: Db, visibility: Visibility, limit: int, cursor: str | None) -> Page[User]:
    """By name, which is also the cursor. Archived items and session notes count, as a flush would take them."""
    where = visibility.outside_hidden(
        Where(f"user > ? AND user NOT GLOB {teammates.USERS}", (cursor or "",)), "wing"
    )
    sql = f"""SELECT user, sum(drawers), sum(memories) FROM (
                  SELECT user, wing, drawers, memories FROM tallies WHERE drawers + memories > 0
                  UNION ALL SELECT user, wing, message IS NOT NULL, message IS NULL FROM items WHERE archived = 1
                  UNION ALL SELECT user, NULL, 0, 0 FROM identities
              ) WHERE {where.sql} GROUP BY user ORDER BY user LIMIT ?"""
    found = [User(*row) for row in rows(db, sql, (*where.params, limit + 1))]
    return Page(found[:limit], found[limit - 1].name if len(found) > limit else None)

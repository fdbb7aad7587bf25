"""Where secrets were redacted."""

from tallboy.methods.work import Leak, Leaks
from tallboy.records import Page
from tallboy_daemon.runtime import times
from tallboy_daemon.store.access import filters
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine import paging
from tallboy_daemon.store.engine.sql import Db, rows


def page(db: Db, visibility: Visibility, params: Leaks) -> Page[Leak]:
    where = filters.select(db, visibility, params).where
    sql = f"""
        WITH seen AS (
            SELECT l.message, l.kind, l.count, (
                SELECT i.id FROM items i INDEXED BY items_by_message WHERE i.message = l.message AND {where.sql}
                LIMIT 1) AS item
            FROM leaks l WHERE l.count > 0)
        SELECT max(i.time), seen.message,
               (SELECT count(*) FROM leaks WHERE message = seen.message AND kind < seen.kind),
               seen.kind, s.name, s.agent, w.name, f.path, sum(seen.count)
        FROM seen CROSS JOIN items i ON i.id = seen.item JOIN sessions s ON s.id = i.session
        JOIN wings w ON w.id = i.wing LEFT JOIN sources f ON f.id = i.source
        GROUP BY seen.kind, i.session, i.source ORDER BY 1 DESC, 2 DESC, 3 DESC"""
    found = rows(db, sql, where.params)
    if params.cursor:
        before = paging.decode(params.cursor, 3)
        found = [row for row in found if row[:3] < before]
    shown, cursor = paging.cut(found, params.limit, 3)
    leaks = [
        Leak(
            kind=kind,
            session=session,
            agent=agent,
            wing=wing,
            source=source,
            time=times.to_datetime(time),
            count=count,
        )
        for time, _, _, kind, session, agent, wing, source, count in shown
    ]
    return Page(leaks, cursor)

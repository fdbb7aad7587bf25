"""Which sessions and memories changed a file."""

from tallboy.methods.memories import FileChange, FileChanges
from tallboy.methods.reading import List
from tallboy.records import Page
from tallboy_daemon.store import filters, paging, reading
from tallboy_daemon.store.sql import Db, rows
from tallboy_daemon.store.visibility import Visibility

_PATH = r"'/' || ltrim(replace(c.path, '\', '/'), '/')"
# Some agents log a path relative to their project, so the asked path may also end in the logged one.
_MATCHES = f"""substr({_PATH}, -length(?)) = ?
               OR c.path NOT GLOB '[/\\]*' AND substr(?, -length({_PATH})) = {_PATH}"""


def newest(db: Db, seen: Visibility, asked: FileChanges) -> Page[FileChange]:
    where = filters.select(db, seen, List(wing=asked.wing, session=asked.session)).where
    if asked.path:
        path = asked.path.replace("\\", "/").removeprefix("./")
        ending = "/" + path.lstrip("/")
        where = where.also(_MATCHES, ending, ending, ending if path.startswith("/") or ":" in path else "")
    if asked.cursor:
        where = where.also("(i.time, c.id) < (?, ?)", *paging.decode(asked.cursor, 2))
    sql = f"""SELECT i.time, c.id, i.id, c.path, c.change_type, c.lines_added, c.lines_removed
              FROM file_changes c CROSS JOIN items i
              ON i.id = coalesce(c.memory, (SELECT id FROM items WHERE message = c.message ORDER BY start LIMIT 1))
              WHERE {where.sql} ORDER BY i.time DESC, c.id DESC LIMIT ?"""
    page, cursor = paging.cut(rows(db, sql, (*where.params, asked.limit + 1)), asked.limit, 2)
    items = reading.load(db, seen, [row[2] for row in page])
    changes = [
        FileChange(
            path=path,
            change_type=change_type,
            lines_added=added,
            lines_removed=removed,
            id=items[item].id,
            session=items[item].session,
            wing=items[item].wing,
            time=items[item].time,
        )
        for _, _, item, path, change_type, added, removed in page
    ]
    return Page(changes, cursor)

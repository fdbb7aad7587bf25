"""Which sessions and memories changed a file."""

import posixpath

from tallboy.methods.memories import FileChange, FileChanges
from tallboy.methods.reading import List
from tallboy.records import Page
from tallboy_daemon.runtime import projects
from tallboy_daemon.store.access import filters, reading
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine import paging
from tallboy_daemon.store.engine.sql import Db

_PATH = r"('/' || ltrim(replace('/' || replace(c.path, '\', '/'), '/./', '/'), '/'))"
_ENDS_IN_ASKED = f"substr({_PATH}, -length(?)) = ?"
# Some agents log a path relative to their project. It can be a whole path's end only if that lies in the project.
_IS_END_OF_ASKED = f"""c.path NOT GLOB '[/\\]*' AND substr(?, -length({_PATH})) = {_PATH}
    AND (SELECT coalesce(max(f.folder || {_PATH} = ? OR f.folder = ?), 1) FROM wing_folders f WHERE f.wing = i.wing)"""


def newest(db: Db, visibility: Visibility, params: FileChanges) -> Page[FileChange]:
    where = filters.select(db, visibility, List(wing=params.wing, session=params.session)).where
    if params.path:
        path = params.path.replace("\\", "/").removeprefix("./")
        ending = "/" + path.lstrip("/")
        if path.startswith("/") or ":" in path:
            project = projects.locate(posixpath.dirname(path))
            whole = posixpath.join(project.folder, posixpath.basename(path))
            either = f"{_ENDS_IN_ASKED} OR {_IS_END_OF_ASKED}"
            where = where.also(either, ending, ending, ending, whole, project.root)
        else:
            where = where.also(_ENDS_IN_ASKED, ending, ending)
    sql = """SELECT i.time, c.id, i.id, c.path, c.change_type, c.lines_added, c.lines_removed
              FROM changes_made c CROSS JOIN items i
              ON i.id = coalesce(c.memory, (SELECT id FROM items WHERE message = c.message ORDER BY start LIMIT 1))"""
    page, cursor = paging.newest(db, ("i.time", "c.id"), sql, where, params.limit, params.cursor)
    items = reading.load(db, visibility, [row[2] for row in page])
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

"""The edits that steps made, by exchange or by file. `where` is on `items i`, here the first drawer of each call."""

from msgspec import Struct

from tallboy_daemon.store.access import exchanges
from tallboy_daemon.store.access.exchanges import Span
from tallboy_daemon.store.engine.sql import Db, Where, column, rows
from tallboy_daemon.store.tables.steps import file_term

MOST = 100
"""Of one file's edits."""

_WITH_CALL = """CROSS JOIN changes_made c ON c.message = t.message
                CROSS JOIN items i INDEXED BY items_by_message ON i.message = t.message AND i.start = 0"""


class Edit(Struct):
    item: int
    session: int
    time: int
    path: str


def paths_in(db: Db, where: Where, span: Span) -> list[str]:
    """The most changed first."""
    where = where.also(
        "t.session = ? AND t.position >= ? AND t.position < ?",
        span.session,
        exchanges.start(db, span),
        span.end,
    )
    sql = f"""SELECT c.path FROM turns t {_WITH_CALL} WHERE {where.sql}
              GROUP BY c.path ORDER BY sum(c.lines_added + c.lines_removed) DESC, c.path"""
    return column(db, sql, where.params)


def of_file(db: Db, where: Where, path: str) -> list[Edit]:
    """Of the files whose path ends in that one, or in which it ends: agents give whole paths and relative ones."""
    sql = f"""SELECT i.id, i.session, i.time, c.path FROM step_terms t INDEXED BY step_terms_by_term {_WITH_CALL}
              WHERE t.term = ? AND {where.sql} ORDER BY t.message DESC LIMIT ?"""
    found = (Edit(*row) for row in rows(db, sql, (file_term(path), *where.params, MOST)))
    return [edit for edit in found if is_same(edit.path, path)]


def after(db: Db, where: Where, item: int, path: str) -> bool:
    """Whether the file was edited later than the item was said, in its wing."""
    wing, time = rows(db, "SELECT wing, time FROM items WHERE id = ?", (item,))[0]
    return bool(of_file(db, where.also("i.wing = ? AND i.time > ?", wing, time), path))


def is_same(one: str, other: str) -> bool:
    shorter, longer = sorted(
        ("/" + each.replace("\\", "/").removeprefix("./").lstrip("/") for each in (one, other)), key=len
    )
    return longer.endswith(shorter)

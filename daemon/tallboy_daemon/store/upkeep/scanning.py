"""Reads all that a store holds: its bytes, and its values, which pages and drawers may have cut in two."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from tallboy_daemon.store.engine import frames, raw
from tallboy_daemon.store.engine.sql import Db, one, rows
from tallboy_daemon.store.tables import messages

BYTES_AT_ONCE = 1 << 20


def pages(db: Db) -> Iterator[bytes]:
    with raw.opened(db.filename) as file:
        for start in range(0, size := file.xFileSize(), BYTES_AT_ONCE):
            yield file.xRead(min(BYTES_AT_ONCE, size - start), start)


def holds(db: Db, spellings: list[str]) -> bool:
    """Whether any column of any table, any frame or any whole message, has one of them."""
    columns = rows(
        db,
        """SELECT t.name, c.name FROM pragma_table_list t, pragma_table_xinfo(t.name) c
           WHERE t.type = 'table' AND t.schema = 'main' AND c.type NOT IN ('INTEGER', 'REAL', 'BLOB')""",
    )
    for table, name in (map(_quoted, each) for each in columns):
        if any(
            one(db, f"SELECT 1 FROM {table} WHERE instr({name}, ?) LIMIT 1", (each,)) for each in spellings
        ):
            return True
    if ("stored_texts", "text") in columns:
        needles = [each.encode() for each in spellings]
        packed = (frames.unpack(*row).values() for row in db.execute("SELECT id, data FROM frames"))
        if any(needle in text for texts in packed for text in texts for needle in needles):
            return True
    elif ("texts", "text") not in columns:  # Nor is it a store of format 1.
        return False
    sql = """SELECT i.message, i.start, t.text FROM messages m CROSS JOIN items i ON i.message = m.id
             CROSS JOIN texts t ON t.id = i.text WHERE m.numbered > 1 ORDER BY m.id, i.start"""
    wholes = (
        messages.joined(row[1:] for row in drawers) for _, drawers in groupby(db.execute(sql), itemgetter(0))
    )
    return any(each in whole for whole in wholes for each in spellings)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'

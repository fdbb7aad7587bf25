"""Checks what steps derive from their messages."""

from collections.abc import Iterator

from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import EACH, Db, array, rows
from tallboy_daemon.store.tables import messages, steps
from tallboy_daemon.store.upkeep.rebuilding import Report, in_batches
from tallboy_daemon.text import gists, tool_calls

_STEPS = f"""
    SELECT m.uid, s.call, s.lines_after, i.role, s.kind, g.text,
           (s.wing, s.time, s.archived) = (i.wing, i.time, max(i.archived))
    FROM steps s JOIN messages m ON m.id = s.call JOIN items i ON i.message = s.call
    LEFT JOIN gists g ON g.id = s.gist WHERE s.call IN {EACH} GROUP BY s.call"""


def outdated(db: Db, report: Report) -> Iterator[str]:
    """The ids of the steps that disagree with their calls."""
    for batch in in_batches(db, "messages", report):
        changed = steps.changed_paths(db, batch)
        for uid, call, lines_after, role, kind, gist, is_in_place in rows(db, _STEPS, (array(batch),)):
            read = tool_calls.read(messages.text(db, call), role, lines_after, changes_files=call in changed)
            if not is_in_place or (kind, gist) != (
                read.kind,
                gists.gist(read.command) if read.command else None,
            ):
                yield keys.message_id(uid)

"""Checks what steps derive from their messages."""

from collections.abc import Iterator

from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.schema import Report
from tallboy_daemon.store.engine.sql import EACH, Db, array, rows
from tallboy_daemon.store.tables import messages, steps
from tallboy_daemon.store.upkeep.rebuilding import in_batches
from tallboy_daemon.text import gists, tool_calls

_STEPS = f"""
    SELECT m.uid, s.call, s.lines_after, i.role,
           (s.wing, s.time, s.archived) = (i.wing, i.time, max(i.archived)), s.kind, g.text, {steps.BITS}
    FROM steps s JOIN messages m ON m.id = s.call JOIN items i ON i.message = s.call
    LEFT JOIN gists g ON g.id = s.gist WHERE s.call IN {EACH} GROUP BY s.call"""


def outdated(db: Db, report: Report) -> Iterator[str]:
    """The ids of the steps that disagree with their calls."""
    for batch in in_batches(db, "messages", report):
        changed = steps.changed_paths(db, batch)
        for uid, call, lines_after, role, is_in_place, *derived in rows(db, _STEPS, (array(batch),)):
            read = tool_calls.read(messages.text(db, call), role, lines_after, changes_files=call in changed)
            gist = gists.gist(read.command) if read.command else None
            if not is_in_place or derived != [read.kind, gist, *steps.bits(read.command)]:
                yield keys.message_id(uid)

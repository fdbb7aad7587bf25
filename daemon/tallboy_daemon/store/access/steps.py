"""Reading steps for a caller. `s` is the steps table."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tallboy.methods.base import Filtered
from tallboy.methods.work import Steps
from tallboy.records import Page, Step
from tallboy.settings import MIN_OVERLAP
from tallboy.words import Outcome
from tallboy_daemon.runtime import times
from tallboy_daemon.store.access import filters
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine import keys, paging
from tallboy_daemon.store.engine.sql import EACH, Db, Where, array, column, rows
from tallboy_daemon.store.tables import messages, steps
from tallboy_daemon.text import tool_calls

AT_ONCE = 200

_STEPS = """
    SELECT s.call, s.result, i.session, s.wing, s.time, s.outcome, s.exit_code, s.lines_after, s.kind,
           c.uid, r.uid, i.role, n.name, n.agent, w.name, w.author
    FROM json_each(?) chosen CROSS JOIN steps s ON s.call = chosen.value CROSS JOIN messages c ON c.id = s.call
    CROSS JOIN items i ON i.id = (SELECT id FROM items WHERE message = s.call LIMIT 1)
    JOIN sessions n ON n.id = i.session JOIN wings w ON w.id = s.wing
    LEFT JOIN messages r ON r.id = s.result AND (SELECT wing FROM items WHERE message = r.id LIMIT 1) = s.wing"""
_OWN_FILTERS = {
    "since": "s.time >= ?",
    "until": "s.time <= ?",
    "session": "s.call IN (SELECT message FROM turns WHERE session = ?)",
}
_MAY_HOLD = (
    """s.bits0 IS NOT NULL AND (~s.bits0 & ?) | (~s.bits1 & ?) | (~s.bits2 & ?) | (~s.bits3 & ?) = 0"""
)
_HAS_WORD = """EXISTS (
    SELECT 1 FROM items i CROSS JOIN texts t ON t.id = i.text WHERE i.message = s.call AND instr(t.text, ?))"""


class Stored(Struct):
    """A step, with the rows that it is made of."""

    step: Step
    call: int
    result: int | None
    session: int
    wing: int
    time: int
    outcome: Outcome | None


def chosen(db: Db, visibility: Visibility, params: Filtered[Any]) -> Where:
    """The steps that the caller may see and has asked for."""
    # The commonest filters need only the steps' own columns.
    selection = filters.select(db, visibility, replace(params, **dict.fromkeys(_OWN_FILTERS)))
    where = in_wings(selection)
    for name, condition in _OWN_FILTERS.items():
        if (given := getattr(params, name)) is not None:
            where = where.also(condition, filters.FILTERS[name].value(visibility, given))
    for name, sessions in filters.SESSIONS.items():
        if (given := getattr(params, name)) and filters.have_few_messages(db, sessions, given):
            where = where.also(f"s.call IN (SELECT message FROM turns WHERE session IN ({sessions}))", given)
    if selection.narrowed:
        drawers = f"items i INDEXED BY items_by_message WHERE i.message = s.call AND {selection.anywhere.sql}"
        where = where.also(f"EXISTS (SELECT 1 FROM {drawers})", *selection.anywhere.params)
    return where


def in_wings(selection: filters.Selection) -> Where:
    wings = ", ".join(map(str, selection.wings)) or "0"  # An empty list would make `INDEXED BY` an error.
    return Where(
        f"{'' if selection.one_wing else '+'}s.wing IN ({wings}) AND s.archived = {selection.archived:d}"
    )


def naming_file(where: Where, path: str) -> Where:
    """Those with a file of that name, in any folder. `has_path` decides."""
    return where.also("s.call IN (SELECT message FROM step_terms WHERE term = ?)", steps.file_term(path))


def making_commit(where: Where, hash: str) -> Where:
    """Either hash may be the shorter."""
    return where.also(
        """s.result IN (SELECT message FROM commits WHERE hash BETWEEN ?
                        AND ? AND (substr(hash, 1, ?) = ? OR substr(?, 1, length(hash)) = hash))""",
        *(hash[:7], hash[:7] + "g", len(hash), hash, hash),
    )


def has_path(step: Step, asked: str) -> bool:
    """Whether one of its files ends in that path, or is a relative path in which a whole one ends."""
    whole = asked.startswith("/") or ":" in asked
    asked = _ending(asked)
    return any(
        _ending(path).endswith(asked)
        or (whole and not path.startswith("/") and asked.endswith(_ending(path)))
        for path in step.paths
    )


def _ending(path: str) -> str:
    return "/" + ("/" + path.replace("\\", "/")).replace("/./", "/").strip("/")


def load(db: Db, calls: Sequence[int]) -> list[Stored]:
    """In the order given. The calls must have been found through `chosen`."""
    found, changed = rows(db, _STEPS, (array(calls),)), steps.changed_paths(db, calls)
    commits = defaultdict(list)
    sql = f"SELECT message, hash FROM commits WHERE message IN {EACH}"
    for result, hash in db.execute(sql, (array(row[1] for row in found),)):
        commits[result].append(hash)
    loaded = []
    for call, result, session, wing, time, outcome, exit_code, lines_after, kind, *names in found:
        call_uid, result_uid, role, session_name, agent, wing_name, author = names
        result = None if result_uid is None else result
        text = messages.text(db, call) if kind in ("command", "read") else _first_drawer(db, call)
        read = tool_calls.read(text, role, lines_after, changes_files=call in changed)
        step = Step(
            id=keys.message_id(call_uid),
            session=session_name,
            wing=wing_name,
            agent=agent,
            time=times.to_datetime(time),
            tool=read.tool,
            kind=kind,
            command=read.command if kind == "command" else None,
            exit_code=exit_code,
            failed=outcome and outcome == "failed",
            stopped=outcome == "stopped",
            paths=list(dict.fromkeys([*changed.get(call, ()), *read.read_paths])),
            commits=commits.get(result, []),
            call=keys.message_id(call_uid),
            result=None if result_uid is None else keys.message_id(result_uid),
            author=author,
        )
        loaded.append(Stored(step, call, result, session, wing, time, outcome))
    return loaded


def _first_drawer(db: Db, message: int) -> str:
    sql = "SELECT t.text FROM items i JOIN texts t ON t.id = i.text WHERE message = ? ORDER BY start LIMIT 1"
    return str(column(db, sql, (message,))[0])


def output(db: Db, stored: Stored) -> str:
    """The text of its result; empty if there is none, or any of it is archived."""
    if not stored.result or column(
        db, "SELECT 1 FROM items WHERE message = ? AND +archived", (stored.result,)
    ):
        return ""
    return messages.text(db, stored.result)


def of_session(db: Db, where: Where, session: int) -> list[int]:
    """The calls in the order of the conversation, with those that it inherited."""
    sql = f"""SELECT s.call FROM turns t CROSS JOIN steps s ON s.call = t.message
              WHERE t.session = ? AND {where.sql} ORDER BY t.position, t.message"""
    return column(db, sql, (session, *where.params))


def _newest(db: Db, where: Where, batch: int) -> Iterator[Stored]:
    """Loads only as many as are taken."""
    rest = where
    while True:
        sql = f"SELECT s.time, s.call FROM steps s WHERE {rest.sql} ORDER BY s.time DESC, s.call DESC LIMIT ?"
        found = rows(db, sql, (*rest.params, batch))
        yield from load(db, [call for _, call in found])
        if len(found) < batch:
            return
        rest, batch = where.also("(s.time, s.call) < (?, ?)", *found[-1]), max(batch, AT_ONCE)


def page(db: Db, visibility: Visibility, params: Steps) -> Page[Step]:
    where, command, path = chosen(db, visibility, params), params.command, params.path
    if params.step_kind:
        where = where.also("s.kind = ?", params.step_kind)
    if params.failed is not None:
        where = where.also("s.outcome = 'failed'" if params.failed else "s.outcome IS NOT 'failed'")
    if path:
        where = naming_file(where, path)
    if command:
        # By a word, since a command may be stored as a list of arguments, or quoted in a script.
        word = max(re.findall(r"[\w./-]+", command), key=len, default="")[:MIN_OVERLAP]
        where = where.also(_MAY_HOLD, *steps.bits(command)).also(_HAS_WORD, word)
    if params.cursor:
        where = where.also("(s.time, s.call) < (?, ?)", *paging.decode(params.cursor, 2))
    matching = (
        (each.time, each.call, each.step)
        for each in _newest(db, where, params.limit + 1)
        if (not command or command in (each.step.command or "")) and (not path or has_path(each.step, path))
    )
    found, cursor = paging.cut(list(islice(matching, params.limit + 1)), params.limit, 2)
    return Page([step for _, _, step in found], cursor)

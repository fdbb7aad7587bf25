"""Writing steps.

A step keeps only what its log said of it. All else is derived from the stored text of its call and result, and
derived again when that changes, so it is redacted and forgotten with that text.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import astuple

from tallboy.words import Outcome
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import EACH, Db, array, rows
from tallboy_daemon.store.tables import messages
from tallboy_daemon.text import error_lines, gists, tool_calls, tool_results, trigrams

FACTS = "call, result, outcome, exit_code, lines_after, guessed"
BITS = "bits0, bits1, bits2, bits3"
_PUT = f"""
    INSERT INTO steps ({FACTS}, kind, gist, wing, time, archived, {BITS})
    VALUES (?, ?, ?, ?, ?, ?, ?, (SELECT id FROM gists WHERE text = ?), ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET result = ?2, outcome = ?3, exit_code = ?4, lines_after = ?5, guessed = ?6, kind = ?7,
        gist = excluded.gist, wing = ?9, time = ?10, archived = ?11, ({BITS}) = (?12, ?13, ?14, ?15)"""
_SAME_COMMIT = "message = ?1 AND substr(hash, 1, 7) = substr(?2, 1, 7)"
_ADD_COMMIT = f"""
    INSERT INTO commits SELECT ?1, ?2, {{logged}} WHERE NOT EXISTS (SELECT 1 FROM commits WHERE {_SAME_COMMIT})"""


class Facts(Struct, gc=False):
    call: int
    result: int | None = None
    outcome: Outcome | None = None
    exit_code: int | None = None
    lines_after: int | None = None
    guessed: bool = False


def file_term(path: str) -> int:
    """Of its last part, since agents give one file as a whole path or a relative one."""
    return keys.digest("file " + path.replace("\\", "/").rstrip("/").rpartition("/")[2]) >> 16


def error_term(signature: str) -> int:
    return keys.digest("error " + signature) >> 16


def harmless_term(signature: str) -> int:
    """Of a line like an error that a command printed though it passed, as tests of error handling do."""
    return ~error_term(signature)


def bits(command: str | None) -> Sequence[int | None]:
    return trigrams.bits(command) if command else (None,) * 4


def known(db: Db, calls: Iterable[int]) -> dict[int, Facts]:
    return {
        r[0]: Facts(*r) for r in rows(db, f"SELECT {FACTS} FROM steps WHERE call IN {EACH}", (array(calls),))
    }


def touching(db: Db, changed: Collection[int]) -> list[Facts]:
    """Those that have one of the messages as their call or their result."""
    sql = f"SELECT {FACTS} FROM steps WHERE call IN {EACH} OR result IN {EACH}"
    return [Facts(*row) for row in rows(db, sql, (array(changed),) * 2)]


def called(db: Db, call_ids: Iterable[int]) -> dict[int, int]:
    return dict(db.execute(f"SELECT call_id, call FROM steps WHERE call_id IN {EACH}", (array(call_ids),)))


def name(db: Db, calls: Mapping[int, int | None]) -> None:
    """Give each call id to its latest call, or to none: some logs use an id again."""
    db.execute(f"UPDATE steps SET call_id = NULL WHERE call_id IN {EACH}", (array(calls),))
    db.executemany(
        "UPDATE steps SET call_id = ? WHERE call = ?", [named for named in calls.items() if named[1]]
    )


def put(db: Db, steps: Collection[Facts], texts: Mapping[int, str] | None = None) -> None:
    """Add or replace steps. `texts` are stored texts that are at hand, by message."""
    if not steps:
        return

    def text(message: int) -> str:
        return texts[message] if texts and message in texts else messages.text(db, message)

    calls = [step.call for step in steps]
    sql = (
        f"SELECT message, role, wing, time, max(archived) FROM items WHERE message IN {EACH} GROUP BY message"
    )
    drawers, changed = {row[0]: row[1:] for row in rows(db, sql, (array(calls),))}, changed_paths(db, calls)
    derived, terms, commits, read = [], [], [], list(calls)
    for step in steps:
        role, *place = drawers[step.call]
        call = tool_calls.read(text(step.call), role, step.lines_after, changes_files=step.call in changed)
        gist = call.command and gists.gist(call.command)
        derived.append((gist, (*astuple(step), call.kind, gist, *place, *bits(call.command))))
        terms += [(step.call, file_term(path)) for path in (*changed.get(step.call, ()), *call.read_paths)]
        if call.command and step.result:
            output = text(step.result)
            read.append(step.result)
            if (failed := step.outcome == "failed") or gist:
                is_harmless = step.outcome == "passed" and not gists.hides_status(call.command)
                term = harmless_term if is_harmless else error_term
                terms += [(step.result, term(each)) for each in error_lines.signatures(output, failed=failed)]
            commits += [(step.result, hash) for hash in tool_results.commits(call.command, output) if gist]
    _drop_derived(db, read)
    for gist, row in derived:  # In turn, since replacing a step may drop a gist that a later one needs.
        if gist:
            db.execute("INSERT OR IGNORE INTO gists (text) VALUES (?)", (gist,))
        db.execute(_PUT, row)
    db.executemany("INSERT OR IGNORE INTO step_terms VALUES (?, ?)", terms)
    db.executemany(_ADD_COMMIT.format(logged=0), commits)


def note_commits(db: Db, logged: Collection[tuple[int, str]]) -> None:
    """Each is a result, and a commit that a field of its log names. It takes the place of git's own words."""
    db.executemany(f"DELETE FROM commits WHERE {_SAME_COMMIT} AND NOT logged", logged)
    db.executemany(_ADD_COMMIT.format(logged=1), logged)


def follow_texts(db: Db, changed: Collection[int]) -> None:
    """After these messages were rewritten, or their details blanked."""
    if changed:
        db.execute(
            f"DELETE FROM commits WHERE message IN {EACH} AND hash GLOB '*[^0-9a-f]*'", (array(changed),)
        )
        _drop_derived(db, changed)
        put(db, touching(db, changed))


def changed_paths(db: Db, calls: Iterable[int]) -> dict[int, list[str]]:
    """The files that each call asked to change, whether or not it did."""
    paths = defaultdict(list)
    sql = f"SELECT message, path FROM file_changes WHERE message IN {EACH} ORDER BY id"
    for call, path in db.execute(sql, (array(calls),)):
        paths[call].append(path)
    return dict(paths)


def _drop_derived(db: Db, of: Collection[int]) -> None:
    db.execute(f"DELETE FROM step_terms WHERE message IN {EACH}", (array(of),))
    db.execute(f"DELETE FROM commits WHERE message IN {EACH} AND NOT logged", (array(of),))

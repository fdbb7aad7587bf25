"""Writing steps.

A step keeps only what its log said of it. All else is derived from the stored text of its call and result, and
derived again when that changes, so it is redacted and forgotten with that text.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import astuple

from tallboy.words import Outcome, StepKind
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import EACH, Db, array, insert, rows
from tallboy_daemon.store.tables import messages
from tallboy_daemon.text import error_lines, gists, tool_calls, tool_results, trigrams

FACTS = "call, result, outcome, exit_code, lines_after, guessed"
BITS = "bits0, bits1, bits2, bits3"
_COLUMNS = f"steps ({FACTS}, kind, gist, wing, time, archived, {BITS})"
_ROW = "(?, ?, ?, ?, ?, ?, ?, (SELECT id FROM gists WHERE text = ?), ?, ?, ?, ?, ?, ?, ?)"
_ADD_GIST = "INSERT OR IGNORE INTO gists (text) VALUES (?)"
_PUT = f"""
    INSERT INTO {_COLUMNS} VALUES {_ROW}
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


class OfCall(Struct, gc=False):
    kind: StepKind
    command: str | None
    gist: str | None
    bits: Sequence[int | None]
    terms: list[int]


class Derivations(Struct):
    """What follows from the texts of calls and results. It needs no store, and is kept by all that it depends on."""

    calls: dict[tuple[str, str, int | None, bool], OfCall] = {}
    results: dict[tuple[str, str, Outcome | None], tuple[list[int], list[str]]] = {}

    def of_call(self, text: str, role: str, lines_after: int | None, changes_files: bool) -> OfCall:
        if (key := (text, role, lines_after, changes_files)) not in self.calls:
            call = tool_calls.read(text, role, lines_after, changes_files=changes_files)
            gist, terms = call.command and gists.gist(call.command), [*map(file_term, call.read_paths)]
            self.calls[key] = OfCall(call.kind, call.command, gist, bits(call.command), terms)
        return self.calls[key]

    def of_result(self, call: OfCall, output: str, outcome: Outcome | None) -> tuple[list[int], list[str]]:
        """The terms of a command's errors, and its commits."""
        assert call.command
        if (key := (call.command, output, outcome)) not in self.results:
            terms = []
            if (failed := outcome == "failed") or call.gist:
                is_harmless = outcome == "passed" and not gists.hides_status(call.command)
                term = harmless_term if is_harmless else error_term
                terms = [*map(term, error_lines.signatures(output, failed=failed))]
            self.results[key] = terms, tool_results.commits(call.command, output) if call.gist else []
        return self.results[key]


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


def put(
    db: Db, steps: Collection[Facts], texts: Mapping[int, str] | None = None, ready: Derivations | None = None
) -> None:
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
    stored, added, terms, commits, read = known(db, calls), [], [], [], list(calls)
    for step in steps:
        role, *place = drawers[step.call]
        derive = ready or Derivations()
        call = derive.of_call(text(step.call), role, step.lines_after, step.call in changed)
        terms += [(step.call, term) for term in (*map(file_term, changed.get(step.call, ())), *call.terms)]
        if call.command and step.result:
            errors, made = derive.of_result(call, text(step.result), step.outcome)
            read.append(step.result)
            terms += [(step.result, term) for term in errors]
            commits += [(step.result, hash) for hash in made]
        row = (*astuple(step), call.kind, call.gist, *place, *call.bits)
        if step.call in stored:  # In turn, since replacing a step may drop a gist that a later one needs.
            db.executemany(_ADD_GIST, [(call.gist,)] if call.gist else [])
            db.execute(_PUT, row)
        else:
            added.append((call.gist, row))
    _drop_derived(db, read)
    db.executemany(_ADD_GIST, [(gist,) for gist, _ in added if gist])
    insert(db, _COLUMNS, _ROW, [row for _, row in added])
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

"""Merges what an export says of steps, commits, leaks and branches."""

from functools import partial

from tallboy_daemon.runtime import times
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import Db, column, one
from tallboy_daemon.store.erasure.plans import Plan
from tallboy_daemon.store.exchange import records
from tallboy_daemon.store.exchange.merge import Merge
from tallboy_daemon.store.tables import branches, leaks, steps, tombstones, unread_sessions
from tallboy_daemon.store.tables.steps import Facts


def add_details(db: Db, merge: Merge, arrived: list[tuple[records.Message, int]]) -> None:
    """Of one user's messages, once they have their turns."""
    arrived = [(record, message) for record, message in arrived if record.role]
    for record, message in arrived:
        is_new = message >= merge.first_message
        if record.commits or (record.blanked and not is_new):
            _settle_commits(db, merge, record, message, is_new)
        if leaks.count(record.text):
            leaks.lower(db, message, record.leaks)
        if is_new and record.role == "tool_call" and not record.steps:  # It is from a release that kept none.
            for session in column(db, "SELECT session FROM turns WHERE message = ?", (message,)):
                unread_sessions.add(db, session)
    if any(record.steps for record, _ in arrived):
        _add_steps(db, merge, arrived)


def _add_steps(db: Db, merge: Merge, arrived: list[tuple[records.Message, int]]) -> None:
    here, user = {record.id: message for record, message in arrived}, arrived[0][0].user

    def found(id: str | None) -> int | None:
        if id is None or id in here:
            return here.get(id or "")
        other = merge.translation.message(db, user, id).message
        item = one(db, "SELECT min(id) FROM items WHERE message = ? AND role NOT NULL", (other,))
        return other if item and not merge.translation.is_hidden(db, item) else None

    theirs = [
        Facts(call, found(step.result), step.outcome, step.exit_code, step.lines_after, step.guessed)
        for record, _ in arrived
        for step in record.steps
        if (call := found(step.call))
    ]
    ours, better = steps.known(db, (facts.call for facts in theirs)), dict[int, Facts]()
    for facts in theirs:
        best = better.get(facts.call) or ours.get(facts.call)
        if best is None or (facts != best and _rank(db, facts) > _rank(db, best)):
            better[facts.call] = facts
    steps.put(db, better.values())


def _rank(db: Db, facts: Facts) -> tuple[object, ...]:
    """The better informed wins. The rest only makes every store choose alike."""
    answered = one(db, "SELECT coalesce(max(time), 0) FROM items WHERE message = ?", (facts.result,))
    known = (
        not facts.guessed,
        facts.outcome is not None,
        facts.exit_code is not None,
        facts.result is not None,
    )
    lines_after = -1 if facts.lines_after is None else facts.lines_after
    return *known, answered, facts.outcome or "", facts.exit_code or 0, lines_after


def _settle_commits(db: Db, merge: Merge, record: records.Message, message: int, is_new: bool) -> None:
    """Of a blanked message, only those stay that no store has forgotten."""
    uid = one(db, "SELECT uid FROM messages WHERE id = ?", (message,))
    if is_new or not {"blanked", "unsure"} & tombstones.kinds(db, [uid]).keys():
        steps.note_commits(db, [(message, hash) for hash in record.commits])
    logged = column(db, "SELECT hash FROM commits WHERE message = ? AND logged", (message,))
    if record.blanked_at and (gone := set(logged) - set(record.commits)):
        merge.erase_later(merge.translation.user(record.user), partial(_drop_commits, message, gone))


def _drop_commits(message: int, hashes: set[str], db: Db, _: Plan) -> None:
    db.executemany("DELETE FROM commits WHERE message = ? AND hash = ?", [(message, hash) for hash in hashes])
    steps.follow_texts(db, [message])


def add_branches(db: Db, merge: Merge, record: records.Session, session: int) -> None:
    """Call it before the title's tombstone is taken over. After an erasure, only those stay that it has left."""
    user = merge.translation.user(record.user)
    theirs = [(times.from_datetime(since), name) for since, name in record.branches]
    ours = branches.of(db, session)
    if not tombstones.is_tombstoned(db, user, keys.TITLE, record.id):
        branches.add(db, session, theirs)
    kept = {name for _, name in theirs}
    if record.blanked and (gone := [(session, name) for _, name in ours if name not in kept]):
        merge.erase_later(user, lambda db, _: branches.remove(db, gone))

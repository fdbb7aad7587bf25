"""Stores what a conversation's log says of its steps, branches and secrets."""

from collections.abc import Mapping

from msgspec.structs import replace

from tallboy_daemon.recording.preparing import Prepared, PreparedMessage
from tallboy_daemon.sources.base import Step
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import branches, leaks, steps, tombstones
from tallboy_daemon.store.tables.steps import Derivations, Facts


def note(
    db: Db,
    prepared: Prepared,
    session: int,
    ids: Mapping[int, int],
    written: list[PreparedMessage],
    tombstoned: set[int],
) -> None:
    """`ids` are the stored messages by uid, and `written` those of them whose text is new."""
    stored = [each for each in prepared.messages if each.uid in ids]
    whole = [each for each in stored if each.uid not in tombstoned]
    steps.note_commits(db, [(ids[each.uid], hash) for each in whole for hash in each.commits])
    leaks.put(db, {ids[each.uid]: each.leaks for each in whole if each.leaks})
    _note_steps(db, prepared, session, ids, {ids[each.uid]: each.text for each in written})
    _note_branches(db, prepared, session, stored)


def _note_steps(
    db: Db, prepared: Prepared, session: int, ids: Mapping[int, int], texts: dict[int, str]
) -> None:
    def name(step: Step) -> int:
        return keys.digest(f"{session}:{step.call_id}")

    said: dict[int, Step] = {id(step): step for step in prepared.earlier_steps}
    calls: dict[int, int | None] = {}
    results: dict[int, int] = {}
    edits = []
    for each in prepared.messages:
        message, is_result = ids.get(each.uid), each.message.role == "tool_result"
        for step in each.message.steps:
            said[id(step)] = step
            if not is_result:
                calls[id(step)] = message
            elif message:
                results[id(step)] = message
        if is_result and message and each.changes:
            edits.append(Facts(message, message, "passed"))
    if not (said or edits):
        return
    earlier = steps.called(db, (name(step) for at, step in said.items() if at not in calls))
    found = [
        Facts(call, results.get(at), step.outcome, step.exit_code, step.lines_after)
        for at, step in said.items()
        if (call := calls[at] if at in calls else earlier.get(name(step)))
    ]
    save(db, found + edits, texts, prepared.derivations)
    # Only a step that is still open needs to be found again.
    ended = {at for at in calls if at in results and said[at].outcome}
    steps.name(db, {name(said[at]): None if at in ended else call for at, call in calls.items()})


def save(db: Db, found: list[Facts], texts: Mapping[int, str], ready: Derivations | None = None) -> None:
    """Add them to what is known of their calls."""
    known = steps.known(db, (facts.call for facts in found))
    joined = dict(known)
    for facts in found:
        joined[facts.call] = _joined(joined[facts.call], facts) if facts.call in joined else facts
    steps.put(db, [facts for call, facts in joined.items() if facts != known.get(call)], texts, ready)


def _joined(old: Facts, new: Facts) -> Facts:
    """A log's word replaces a guess. Else a reading adds to an earlier one, since each may hold only a part."""
    if old.guessed != new.guessed:
        return new if old.guessed else old
    says_less = new.outcome is None or (
        new.outcome != "stopped" and new.exit_code is None and old.exit_code is not None
    )
    ending = old if says_less else new
    lines_after = old.lines_after if new.lines_after is None else new.lines_after
    return replace(ending, result=new.result or old.result, lines_after=lines_after)


def _note_branches(db: Db, prepared: Prepared, session: int, stored: list[PreparedMessage]) -> None:
    changes: list[branches.Branch] = []
    for each in stored:
        if each.branch and not (changes and changes[-1][1] == each.branch):
            changes.append((each.message.time, each.branch))
    if changes and not tombstones.is_tombstoned(db, prepared.user, keys.TITLE, prepared.session):
        branches.note(db, session, changes)

"""Reads steps and leaks from stored text, where no log tells of them: in an older store or export, or from `record`.

A text has no call id, so calls and results are paired by their order, and only where their numbers agree.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from tallboy_daemon.recording.steps import save
from tallboy_daemon.sources.base import Conversation
from tallboy_daemon.sources.toolkit.steps import TYPED, Steps
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import leaks, messages, sessions, steps, unread_sessions
from tallboy_daemon.store.tables.steps import Facts
from tallboy_daemon.text import tool_calls

AT_ONCE = 2000
"""Messages in one transaction."""
TOOL_ROLES = ("tool_call", "tool_result")


class _Turn(NamedTuple):
    position: int
    message: int
    role: str
    source: int | None


async def finish(store: Store) -> None:
    while await store.read(unread_sessions.latest):
        await store.write(_catch_up, durable=False)


def _catch_up(db: Db) -> None:
    """Do a part of what is waiting, latest sessions first, and note how far it got."""
    room = AT_ONCE
    while room > 0 and (waiting := unread_sessions.latest(db)):
        room -= 1 + _go_on(db, *waiting)


def read(db: Db, session: int, added: list[int]) -> None:
    """After these calls and results were added to the session."""
    if added:
        first = min(sessions.positions(db, session, added).values())
        _read(db, _turns(db, session, unread_sessions.last_speech(db, session, first), -1))


def _go_on(db: Db, session: int, position: int | None) -> int:
    turns = _turns(db, session, position, AT_ONCE)
    if len(turns) < AT_ONCE:
        unread_sessions.finish(db, session)
    else:  # The next part begins where no call is open, if there is such a place.
        cut = next((n for n in range(AT_ONCE - 1, 0, -1) if turns[n].role not in TOOL_ROLES), AT_ONCE - 1)
        unread_sessions.advance(db, session, max(turns[cut].position, turns[0].position + 1))
        del turns[cut:]
    _read(db, turns)
    return len(turns)


def _turns(db: Db, session: int, position: int | None, most: int) -> list[_Turn]:
    return [_Turn(*row) for row in unread_sessions.turns(db, session, position, most)]


def _read(db: Db, turns: list[_Turn]) -> None:
    texts = {turn.message: messages.text(db, turn.message) for turn in turns}
    leaks.put(db, {message: leaks.count(text) for message, text in texts.items()}, guessed=True)
    edits = steps.changed_paths(db, (turn.message for turn in turns if turn.role == "tool_result"))
    found = [Facts(message, message, "passed", guessed=True) for message in edits]
    logs = defaultdict(list)  # Subagents take turns with their parent, each in a log of its own.
    for turn in turns:
        if turn.message not in edits:
            logs[turn.source].append(turn)
    for log in logs.values():
        found += _guess(log, texts)
    save(db, found, texts)


def _guess(turns: list[_Turn], texts: dict[int, str]) -> list[Facts]:
    answered = {result: str(call) for call, result in _pairs(turns)}
    typed = {
        prompt.message: output.message
        for prompt, output in pairwise(turns)
        if prompt.role == "user"
        and output.role == "tool_result"
        and tool_calls.is_typed(texts[prompt.message])
    }
    answered |= dict.fromkeys(typed.values(), TYPED)
    tracker, conversation, calls, results = Steps({}), Conversation(session=""), {}, {}
    for _, message, role, _ in turns:
        if role == "tool_call":
            calls[message] = tracker.call("", str(message), texts[message])
        elif message in typed:
            calls[message] = tracker.call("", TYPED, "shell")
        elif message in answered:
            for step in tracker.result(conversation, answered[message], texts[message]):
                results[id(step)] = message
    return [
        Facts(call, results.get(id(step)), step.outcome, step.exit_code, guessed=True)
        for call, step in calls.items()
    ]


def _pairs(turns: list[_Turn]) -> Iterator[tuple[int, int]]:
    """Each call with its result. An empty result was not stored, so some calls have none."""
    for is_work, stretch in groupby(turns, lambda turn: turn.role in TOOL_ROLES):
        rounds: list[tuple[list[int], list[int]]] = []
        for turn in stretch if is_work else ():
            if not rounds or (turn.role == "tool_call" and rounds[-1][1]):
                rounds.append(([], []))
            rounds[-1][turn.role == "tool_result"].append(turn.message)
        calls: list[int] = []
        results: list[int] = []
        start = 0
        for number, (called, answered) in enumerate(rounds, 1):  # A result may come after later calls.
            calls += called
            results += answered
            if len(calls) == len(results) and (number == start + 1 or rounds[start][0]):
                yield from zip(calls, results, strict=True)
                calls, results, start = [], [], number
        for called, answered in rounds[start:]:
            if len(called) == len(answered):
                yield from zip(called, answered, strict=True)

"""Follows a failure through its session: what was done until its command passed, and what the agent said of it."""

from msgspec import Struct

from tallboy_daemon.store.access import failures, steps
from tallboy_daemon.store.access.failures import Turn
from tallboy_daemon.store.access.steps import Stored
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.text import error_lines, gists

TURNS = 400
"""How far a failure is followed, in messages."""
NEARBY = 8
"""Turns. Without a pass, only what came at once can be taken for an answer to the failure."""
PROMPTS = 3
"""After so many, the session is about something else."""
ACTION_WORDS = 3

_ASKING = frozenset(
    ("doc", "diff", "env", "help", "info", "list", "log", "logs", "ls", "show", "status", "view")
)
"""With these any program only looks. `how` still knows such commands, so they have a gist."""


Action = tuple[str, ...]


class Mending(Struct):
    failed: Stored
    between: list[Turn]
    """Edits and commands that did work."""
    passed: Turn | None
    remarks: list[int]
    """The agent's messages."""


def follow(db: Db, failed: Stored, *, archived: bool = False) -> Mending:
    command = failed.step.command or ""
    gist = gists.gist(command)
    tried = _actions(gist or command)
    for reach in (TURNS // 10, TURNS):  # Most are mended at once.
        turns = failures.following(db, failed.session, failed.call, failed.wing, reach, archived=archived)
        prompts = [n for n, turn in enumerate(turns) if turn.role == "user" and not turn.kind]
        end = _first_pass(
            db, tried, turns[: prompts[PROMPTS]] if prompts[PROMPTS:] else turns, is_work=bool(gist)
        )
        if end is not None or not gist or prompts[PROMPTS:]:
            break
    before = turns[: min([NEARBY, *prompts[:1]]) if end is None else end]
    remarks = [turn.message for turn in before if turn.role == "assistant" and not turn.kind]
    if end is not None:
        remarks += [
            turn.message for turn in turns[end + 1 : end + 2] if turn.role == "assistant" and not turn.kind
        ]
    between = [turn for turn in before if _did_work(turn, tried)]
    return Mending(failed, between, None if end is None else turns[end], remarks)


def _first_pass(db: Db, tried: list[Action], turns: list[Turn], *, is_work: bool) -> int | None:
    passing = {n: turn for n, turn in enumerate(turns) if turn.kind == "command" and turn.outcome == "passed"}
    if is_work:
        commands = {n: turn.gist for n, turn in passing.items() if turn.gist}
    else:  # A look that failed is tried again at once or never, and a later one is another look.
        near = [n for n in passing if n < NEARBY // 2]
        loaded = steps.load(db, [turns[n].message for n in near])
        commands = {n: each.step.command or "" for n, each in zip(near, loaded, strict=True)}
    again = [n for n, other in commands.items() if _repeats(tried, other)]
    suspect = failures.with_errors(db, [result for n in again if (result := turns[n].result)])
    return next((n for n in again if not _failed_unseen(db, turns[n], turns[n].result in suspect)), None)


def _failed_unseen(db: Db, turn: Turn, has_errors: bool) -> bool:
    """The status of `make | tail` is that of `tail`."""
    [run] = steps.load(db, [turn.message])
    hidden = gists.hides_status(run.step.command or "")
    return hidden and (has_errors or error_lines.counts_failures(steps.output(db, run)))


def _actions(command: str) -> list[Action]:
    actions = (gists.action(part) for part in gists.parts(command) if not part.startswith(("cd ", "echo ")))
    return [action for action in actions if action[0][:1].isalnum()]  # The rest are pieces of a script.


def _repeats(tried: list[Action], command: str) -> bool:
    """By the last part, since those before it may have passed the first time too."""
    return bool(tried) and any(_is_same(tried[-1], action) for action in _actions(command))


def _is_same(first: Action, second: Action) -> bool:
    """Also with a wrapper put before it or taken away: `uv run pytest` is `pytest`."""
    return any(
        longer[start:][:ACTION_WORDS][: max(len(shorter), 2)] == shorter[:ACTION_WORDS]
        or longer[start:] == shorter
        or (len(shorter) == 1 and not start and longer[0] == shorter[0])
        for shorter, longer in ((first, second), (second, first))
        for start in range(len(longer))
    )


def _did_work(turn: Turn, tried: list[Action]) -> bool:
    """A command that failed is kept unless it was only another try: a formatter may do its work and still fail."""
    if turn.kind == "edit":
        return turn.outcome not in ("failed", "stopped")
    if not turn.gist or turn.outcome == "stopped":
        return False
    if all(_ASKING.intersection(action[1:]) for action in _actions(turn.gist)):
        return False
    return not _repeats(tried, turn.gist)

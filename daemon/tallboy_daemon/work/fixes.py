"""`fix`: where an error was met before, and what mended it."""

import re
from collections import Counter
from typing import TypeVar

from msgspec import Struct

from tallboy.display import beginning
from tallboy.methods.fixing import Change, Fix, PastFix
from tallboy.records import Step
from tallboy_daemon.recording.chunking import Chunker
from tallboy_daemon.store.access import steps
from tallboy_daemon.store.access.steps import Stored
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import Db, Where
from tallboy_daemon.store.tables import messages
from tallboy_daemon.text import edits, error_lines
from tallboy_daemon.text.error_lines import Line
from tallboy_daemon.work import fragments, mending, recurrences
from tallboy_daemon.work.mending import Mending
from tallboy_daemon.work.recurrences import Recurrence

T = TypeVar("T")

FOLLOWED = 12
"""Failures that are followed through their sessions, unless more are asked for."""
AS_ALIKE = 0.1
"""Shares that are nearer to the best than this say nothing about which fix is the better."""
MOST_STEPS, MOST_REMARKS, MOST_CHANGED_LINES, REMARK_CHARACTERS = 20, 6, 30, 1000

_ARGUMENT = re.compile(r"^(\w+): (.{1,40})$", re.MULTILINE)
_INCIDENTAL = re.compile(r"command|cmd|description|justification|workdir|yield|max_|prefix_rule")


class Found(Struct):
    fix: PastFix
    failed: Stored
    share: float
    """How much of the error it has."""


def as_stored(error: str, chunker: Chunker) -> str:
    """Redacted as its earlier self was, or a line with a secret in it would never be known again."""
    return chunker.clean_message(error_lines.ends(error))


def find(db: Db, visibility: Visibility, params: Fix, chunker: Chunker) -> list[Found]:
    where = steps.chosen(db, visibility, params)
    lines = fragments.completed(db, where, error_lines.read(as_stored(params.error, chunker)))
    return among(db, where, lines, params.limit, archived=params.archived)


def among(db: Db, where: Where, lines: list[Line], limit: int, *, archived: bool = False) -> list[Found]:
    """Mended ones first."""
    met = recurrences.find(db, where, lines)[: max(FOLLOWED, limit)]
    followed = [
        (each, mending.follow(db, failed, archived=archived))
        for each, failed in zip(met, steps.load(db, [each.call for each in met]), strict=True)
        if archived or steps.output(db, failed)
    ]
    # An edit mends one piece of code, so it is no answer to the like error about other names. A command may be.
    followed = [(each, how) for each, how in followed if each.is_exact or _is_by_commands(how)]
    return [_found(db, each.share, how, lines) for each, how in _ranked(followed)[:limit]]


def _is_by_commands(how: Mending) -> bool:
    return bool(how.between or how.passed) and all(turn.kind == "command" for turn in how.between)


def _ranked(followed: list[tuple[Recurrence, Mending]]) -> list[tuple[Recurrence, Mending]]:
    """Of those equally alike, the remedy that was used most often, and then the shortest way."""
    best = max((each.share for each, _ in followed), default=0)
    episodes: dict[int, tuple[Recurrence, Mending]] = {}
    for each, how in sorted(
        followed, key=lambda pair: (-round(pair[0].share, 2), pair[0].has_others, pair[1].failed.time)
    ):
        episodes.setdefault(how.passed.message if how.passed else -how.failed.session, (each, how))
    uses = Counter(gist for _, how in episodes.values() for gist in _remedies(how))

    def order(pair: tuple[Recurrence, Mending]) -> tuple[float, ...]:
        each, how = pair
        used = max((uses[gist] for gist in _remedies(how)), default=1)
        unlike = (best - each.share) // AS_ALIKE
        return (
            not how.passed,
            unlike,
            each.has_others,
            -used,
            not how.between,
            len(how.between),
            -how.failed.time,
        )

    return sorted(episodes.values(), key=order)


def _remedies(how: Mending) -> set[str]:
    return {turn.gist for turn in how.between[:2] if turn.gist}


def _found(db: Db, share: float, how: Mending, asked: list[Line]) -> Found:
    between = steps.load(db, [turn.message for turn in _ends(how.between, MOST_STEPS)])
    passed = steps.load(db, [how.passed.message])[0] if how.passed else None
    remarks = (messages.text(db, message).strip() for message in _ends(how.remarks, MOST_REMARKS))
    fix = PastFix(
        session=how.failed.step.session,
        time=how.failed.step.time,
        failed=how.failed.step,
        error=_error(steps.output(db, how.failed), asked),
        between=[each.step for each in between],
        omitted=len(how.between) - len(between),
        changes=[_change(db, each.step, each.call) for each in between if each.step.kind == "edit"],
        passed=passed.step if passed else None,
        passed_with=_new_arguments(db, how.failed, passed) if passed else [],
        said="\n\n".join(beginning(remark, REMARK_CHARACTERS) for remark in remarks if remark) or None,
    )
    return Found(fix, how.failed, share)


def _ends(things: list[T], most: int) -> list[T]:
    """The first answer the failure, and the last made it pass."""
    return things if len(things) <= most else [*things[: most - most // 3], *things[-(most // 3) :]]


def _error(output: str, asked: list[Line]) -> str:
    sought = {signature for line in asked for signature in (*line.same, *line.likes)}
    shared = [
        line for line in error_lines.read(output) if sought & {line.signature, line.clause, *line.likes}
    ]
    return error_lines.by_promise(shared)[0].text if shared else ""


def _change(db: Db, step: Step, call: int) -> Change:
    lines = edits.changed_lines(messages.text(db, call))
    return Change(step=step.id, lines=[line[:200] for line in lines[:MOST_CHANGED_LINES]])


def _new_arguments(db: Db, failed: Stored, passed: Stored) -> list[str]:
    """Such as leave to run outside a sandbox, which may be all that differed."""
    before, after = (
        _ARGUMENT.findall(messages.text(db, each.call).replace(each.step.command or "", "", 1))
        for each in (failed, passed)
    )
    return [
        f"{name}: {value}"
        for name, value in after
        if name not in dict(before) and not _INCIDENTAL.match(name)
    ]

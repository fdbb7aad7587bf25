"""What another agent needs to carry a session on, in verbatim extracts."""

import re

from msgspec.structs import replace

from tallboy import tokens
from tallboy.agents import AGENTS
from tallboy.errors import NotFound
from tallboy.methods.reading import List
from tallboy.methods.review import Handoff, HandoffText
from tallboy.times import full_time
from tallboy_daemon.runtime import times
from tallboy_daemon.search.substance import has_subjects
from tallboy_daemon.store.access import activity, dialogue, filters, short_ids, steps, story, transcripts
from tallboy_daemon.store.access.activity import Heading
from tallboy_daemon.store.access.dialogue import Turn
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import Db, Where
from tallboy_daemon.store.tables import branches, wings
from tallboy_daemon.work import extracts, outline, results
from tallboy_daemon.work.extracts import Piece
from tallboy_daemon.work.outline import Outline

FIRST, LAST = 1000, 4000
"""How many of a session's messages are read."""
TOKENS_FOR_A_PROMPT = 120
"""Of the budget, for each correction and each other prompt that is shown."""
FILES, COMMITS, FAILURES = 40, 8, 3
"""The most that are shown."""
FULL_REPORT = 400
"""A shorter last answer, such as "Committed", does not say how things stand."""
RUNNING = 120_000
"""Milliseconds since its last message in which a session may be the caller's."""

GOAL, LATER, STATE = "goal", "then the user said", "last state"

_PLAIN_ID = re.compile(r"\w[\w.:-]*", re.ASCII)
_REOPENS = {agent.name: agent.reopen for agent in AGENTS if agent.reopen}


def build(db: Db, visibility: Visibility, params: Handoff) -> HandoffText:
    heading = activity.heading(db, _session(db, visibility, params))
    where = filters.select(db, visibility, List()).where
    turns = dialogue.ends(db, where, heading.session, FIRST, LAST, "brief" if heading.automatic else "user")
    told = outline.of(turns)
    done = steps.chosen(db, visibility, List())
    reopen = reopening(heading)
    pieces = [
        _heading(db, heading, reopen),
        *_prompts(db, told, max(min(params.max_tokens, 2400) // TOKENS_FOR_A_PROMPT, 1)),
        *_results(db, told, done, heading.session),
        *_state(db, told, done, heading.session),
    ]
    text, shown = extracts.fit(pieces, params.max_tokens)
    ids = list(dict.fromkeys(piece.id for piece in shown if piece.id))
    return HandoffText(text=text, tokens=tokens.estimate(text), ids=ids, session=heading.name, reopen=reopen)


def reopening(heading: Heading) -> str | None:
    """Someone will paste it into a shell, so an id with anything special in it gets none."""
    command = _REOPENS.get(heading.agent or "")
    is_plain = _PLAIN_ID.fullmatch(heading.name) and not heading.automatic
    return command.format(heading.name) if command and is_plain else None


def _session(db: Db, visibility: Visibility, params: Handoff) -> int:
    if params.session:
        return transcripts.require(db, visibility, short_ids.session(db, visibility, params.session))
    selection = filters.select(db, visibility, List(wing=params.wing or visibility.home_name(db)))
    latest = story.forks_last(db, story.latest_sessions(db, replace(visibility, session=None), selection, 30))
    done = steps.chosen(db, visibility, List())

    def may_be_the_callers(session: int) -> bool:
        is_running = activity.heading(db, session).ended > times.now() - RUNNING
        return params.from_new_session and is_running and not activity.edits(db, done, session, 1)

    def has_a_request(session: int) -> bool:
        prompts = dialogue.said(db, selection.where, session, ("user",), among=FIRST, limit=outline.PROMPTS)
        return any(outline.is_request(prompt.text) for prompt in prompts)

    # One whose turns are erased is listed for its summary's sake.
    visible = visibility.sessions()
    latest = [each for each in latest if activity.headings(db, visible.also("s.id = ?", each))]
    if not latest:
        raise NotFound(
            f"no session is recorded in {f'the wing {params.wing!r}' if params.wing else 'this wing'}"
        )
    return next((each for each in latest if not may_be_the_callers(each) and has_a_request(each)), latest[0])


def _heading(db: Db, heading: Heading, reopen: str | None) -> Piece:
    branch = branches.at(db, heading.session)
    facts = (
        f"{heading.agent or ''} session {'' if reopen else heading.name}".strip(),
        f"wing {wings.name_of(db, heading.wing)}",
        *([f"branch {branch}"] if branch else []),
        f"until {full_time(times.to_datetime(heading.ended))}",
    )
    return Piece(
        label=None, facts=facts, text=f"To reopen it: {reopen}" if reopen else "", least=600, rank=-1
    )


def _prompts(db: Db, told: Outline, most: int) -> list[Piece]:
    """After the goal, the latest have the first claim to room, and before them the corrections."""
    if not told.goal:
        return []
    later = told.prompts[1:]
    corrections = [turn for turn in reversed(later) if outline.corrects(turn.text)]
    others = [
        turn for turn in reversed(later) if turn not in corrections and not outline.is_routine(turn.text)
    ]
    by_claim = [*corrections[:most], *others[:most]]
    pieces = [Piece(label=GOAL, text=told.goal.whole(db), id=told.goal.id, least=320, rank=-1)]
    for turn in later:
        if turn is later[-1] or turn is told.request:
            rank, least = 0, 200
        elif turn in by_claim:
            rank, least = 2 + by_claim.index(turn), 130
        else:
            continue
        pieces.append(
            Piece(
                label=LATER, text=f"- {turn.whole(db).strip()}", id=turn.id, least=least, rank=rank, tail=0.3
            )
        )
    return pieces


def _results(db: Db, told: Outline, done: Where, session: int) -> list[Piece]:
    pieces = []
    if files := results.changed(db, activity.edits(db, done, session)):
        names = [path + " (deleted)" * (edit.change_type == "delete") for path, edit in files.items()]
        label = f"files changed ({len(names)})"
        pieces.append(Piece(label=label, text=", ".join(names[:FILES]), least=200, rank=1))
    commits = activity.commits(db, done, session)
    made = results.committed(db, commits[-COMMITS:])
    for number, commit in enumerate(made, 1):
        label, age = f"commits ({len(commits[:-COMMITS]) + len(made)})", len(made) - number
        pieces.append(Piece(label=label, text=commit.text, id=commit.id, least=90, rank=1 + 3 * age))
    failures = results.unmended(activity.runs(db, done.also("+s.time >= ?", told.lately), session))[:FAILURES]
    for age, failure in enumerate(results.failing(db, failures)):
        label = "failed, and has not passed since"
        pieces.append(Piece(label=label, text=failure.text, id=failure.id, least=220, rank=5 * age))
    return pieces


def _state(db: Db, told: Outline, done: Where, session: int) -> list[Piece]:
    """The agent's last words, the fuller report before them, and what it did after them."""

    def said(turn: Turn, least: int, rank: int) -> Piece:
        return Piece(label=STATE, text=turn.whole(db), id=turn.id, least=least, rank=rank, tail=0.35)

    pieces, last = [], told.answers[-1] if told.answers else None
    if last and last.length < FULL_REPORT:
        fuller = [turn for turn in told.answers[-4:-1] if has_subjects(turn.text, 4)]
        pieces += [replace(said(turn, 320, 1), facts=("earlier",)) for turn in fuller[-1:]]
    if last:
        pieces.append(replace(said(last, 560, -1), facts=("last",) * len(pieces)))
    end = last.position if last else -dialogue.FAR
    after = done.also("t.position > ? AND s.kind IN ('command', 'edit')", end)
    calls = steps.of_session(db, after, session)
    if told.prompts and told.prompts[-1].position > end:
        pieces.append(Piece(label=STATE, facts=("the last prompt has no answer",), text="", rank=-1))
    for stored in steps.load(db, calls[-1:]):
        step = stored.step
        facts = (f"it ends at this {step.kind}", stored.outcome or "no result")
        pieces.append(Piece(label=STATE, facts=facts, text=step.command or ", ".join(step.paths), id=step.id))
    return pieces

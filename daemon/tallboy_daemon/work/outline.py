"""The turns that tell a session's story: what was asked first, what the user said next, and how it stands."""

import re
from collections.abc import Sequence

from msgspec import Struct

from tallboy_daemon.search.substance import has_subjects, is_chore, telling
from tallboy_daemon.store.access import dialogue
from tallboy_daemon.store.access.dialogue import FAR, Turn
from tallboy_daemon.store.engine.sql import Db, Where

LOOKED_BACK, PROMPTS = 3000, 12
"""For the request behind a step: how many messages, and how many prompts among them."""
LATE_PROMPTS = 4
OPENING = 300
"""So many characters tell what kind of prompt it is."""
TYPED_SIGNS = 0.15
"""The most of a typed prompt that is digits and signs."""

_SIGN = re.compile(r"[!-@[-`{-~]")
_CORRECTS = re.compile(
    r"(?:^|[.!?]\s+)(?:no|nope|wait|stop|actually|but)\b(?! (?:problem|worries))"
    r"|\b(?:do ?n['’o]?t|never|always|instead|rather|wrong|must(?:n['’]t)?|should ?n['’o]?t|revert|undo|prefer"
    r"|i (?:said|meant|told|asked)|not what|no need)\b|, not\b",
    re.IGNORECASE,
)
_OF_EARLIER_WORK = re.compile(r"\b(?:it|that|this|these|those|them|both|commits?|push)\b", re.IGNORECASE)
_BARE_COMMAND = re.compile(
    r"/[\w:-]+\s*|/(?:model|effort|config|permissions|resume|rename|theme|mcp) .{0,60}"
)


class Outline(Struct):
    prompts: list[Turn]
    """From the goal on, without mere assent. The last is the latest, whatever it says."""
    answers: list[Turn]
    """The last thing that the agent said after each prompt."""

    @property
    def goal(self) -> Turn | None:
        return self.prompts[0] if self.prompts else None

    @property
    def request(self) -> Turn | None:
        """The latest prompt with a subject of its own."""
        return next((turn for turn in reversed(self.prompts) if has_subjects(turn.text, 2)), None)

    @property
    def report(self) -> Turn | None:
        """The latest answer that says more than that it is done."""
        return next((turn for turn in reversed(self.answers) if has_subjects(turn.text, 2)), None)

    @property
    def lately(self) -> int:
        """The time of its last few prompts. What failed before them was left behind on purpose."""
        return self.prompts[-LATE_PROMPTS].time if len(self.prompts) > LATE_PROMPTS else -FAR

    def answer_to(self, prompt: Turn) -> Turn | None:
        """The last before the next prompt."""
        end = next((turn.position for turn in self.prompts if turn.position > prompt.position), FAR)
        return next((t for t in reversed(self.answers) if prompt.position < t.position < end), None)


def of(turns: Sequence[Turn]) -> Outline:
    answers = [
        turn
        for turn, after in zip(turns, [*turns[1:], None], strict=False)
        if turn.role == "assistant" and (not after or after.role != "assistant")
    ]
    asked = [turn for turn in turns if turn.role != "assistant"]
    prompts = [turn for turn in asked[:-1] if is_request(turn.text) or corrects(turn.text)]
    prompts += [turn for turn in asked[-1:] if not (prompts and _BARE_COMMAND.fullmatch(turn.text))]
    # A prompt that was sent again counts at its first place.
    first = {turn.hash: turn for turn in reversed(prompts[:-1])}
    return Outline([turn for turn in prompts if turn is prompts[-1] or first[turn.hash] is turn], answers)


def corrects(text: str) -> bool:
    """Whether it turns the agent away from something, or lays down a rule."""
    return _CORRECTS.search(text[:OPENING]) is not None and " " in text.strip()


def is_request(prompt: str) -> bool:
    """Not "yes, go on", nor a command to the agent's own program."""
    opening = prompt[:OPENING]
    return not _BARE_COMMAND.fullmatch(prompt) and (has_subjects(opening, 3) or bool(telling(opening)))


def is_routine(prompt: str) -> bool:
    """Such as "commit and push"."""
    opening = prompt[:OPENING]
    return not is_request(prompt) or (not has_subjects(opening, 3) and is_chore(opening))


def opens_with_paste(prompt: str) -> bool:
    """Such as a log."""
    opening = prompt[:OPENING]
    return prompt.count("\n") > 1 and len(_SIGN.findall(opening)) > TYPED_SIGNS * len(opening)


def _stands_alone(prompt: str) -> bool:
    """Not "yes, apply that" or "make small commits", which say little without what came before."""
    opening = prompt[:OPENING]
    return is_request(prompt) and (has_subjects(opening, 2) or not _OF_EARLIER_WORK.search(opening))


def request_before(db: Db, where: Where, session: int, message: int) -> Turn | None:
    """The prompt that led to a step. In a session without a person, the brief."""
    before = (-FAR, dialogue.position(db, session, message))
    for among in (LOOKED_BACK // 30, LOOKED_BACK):  # Most are near.
        prompts = dialogue.said(
            db, where, session, ("user", "brief"), among=among, latest=True, between=before, limit=PROMPTS
        )
        prompts.sort(key=lambda turn: turn.role == "user")
        if found := next((t for t in reversed(prompts) if t.role == "user" and _stands_alone(t.text)), None):
            return found
    asked = [turn for turn in prompts if turn.role == "user" and is_request(turn.text)] or prompts
    return asked[-1] if asked else None

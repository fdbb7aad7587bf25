"""Chooses an item's room from its words and its role, with no vector."""

import re
from collections.abc import Sequence

from tallboy.words import ROOMS, Role, Room
from tallboy_daemon.compiled import finder
from tallboy_daemon.recording.room_cues import COMMANDS, CUES

_WORDS_ONLY = bytes(
    ord(c.lower()) if c.isascii() and (c.isalnum() or c == "_") else 32 for c in map(chr, range(256))
)
_WEIGHTS = [
    (f" {cue.strip()} ".replace("* ", "").encode(), room, weight)
    for room, by_weight in CUES.items()
    for weight, cues in by_weight.items()
    for cue in cues.split(",")
]
_find_cues = finder([cue for cue, _, _ in _WEIGHTS])
_COMMANDS = frozenset(COMMANDS.split())
_JOINERS = r"(?:(?:and|[Tt]hen|[Ff]irst|[Nn]ext|[Ff]inally|[Aa]lways|[Nn]ever|[Dd]on't|[Dd]o not),? ){0,2}"
# A verb that another verb follows is a noun: "Install is slow".
_CLAUSE_OPENER = re.compile(
    rf"[\n.,:;)][\s*-]{{1,6}}{_JOINERS}([A-Za-z]{{2,11}})[ ,](?!(?:is|are|was|has|of) )"
)
_PURPOSE = re.compile(r"To [a-z]+[^\n.,:]{0,60}[,:]")
# "Is stored" is present, so "is" outweighs the "ed".
_TENSES = {b"ed ": 1, b"eed ": -1, b" was ": 1, b" were ": 1, b" is ": -2, b" are ": -2, b" be ": -1}
_TITLE = re.compile(r"\s*(?:[^\n]{1,80}(?=\n\s*\S)|[^\n.:]{1,40}: )")
_OPENING_DATE = re.compile(r"\W*\d{4}-\d\d-\d\d")
_TOOL_NAME = re.compile(r"[\w.:-]{2,80}(?:\n[\w.\[\]-]{1,40}: |\n\*\*\* |\Z)")
_RUN_SIGNS = ("FAIL", "PASS", " passed", "WARN", "ERROR", "INFO", "Traceback")
_AGENT = ("assistant", "thinking")
_SHORT_RESULT = 300
_LONG_TURN = 400
_MAX_READ = 4000
_DOCUMENT_PULL = 14

Scores = dict[Room, int]

# What a role's text is when its words do not say: talk reports on the work at hand, a note states facts.
_PRIORS: dict[Role | None, Scores] = {
    None: {"semantic": 1},
    "user": {"episodic": 3},
    "assistant": {"episodic": 4, "emotional": -8, "reflective": -2},
    "thinking": {"episodic": 4, "emotional": -8, "reflective": -2},
    "brief": {"procedural": 4, "emotional": -8},
}


def classify(text: str, role: Role | None) -> Room:
    """The room of a text that stands alone. `role` is None for documents and memories."""
    return classify_drawers([text], role)[0]


def classify_drawers(drawers: Sequence[str], role: Role | None) -> list[Room]:
    """The room of each drawer of one message or document."""
    if role == "tool_call":
        # The call is an event; the drawers after its first hold the content that it writes.
        return ["episodic" if _TOOL_NAME.match(text) else "semantic" for text in drawers]
    if role == "tool_result":
        return ["episodic" if _is_outcome(text, len(drawers) == 1) else "semantic" for text in drawers]
    scored = [_score(text[:_MAX_READ], role) for text in drawers]
    if role is None and drawers:
        _lean_to_document(scored, drawers[0])
    elif role in _AGENT:
        # Agents report in a line or two; at length, they explain or show code.
        for number, scores in enumerate(scored):
            scores["semantic"] += 7 if number else 4 * (len(drawers[0]) > _LONG_TURN)
    return [_best(scores) for scores in scored]


def _best(scores: Scores) -> Room:
    return max(scores, key=scores.__getitem__)


def _is_outcome(text: str, whole: bool) -> bool:
    """Whether a tool's result tells how an action went, rather than what a file holds."""
    if whole and len(text) < _SHORT_RESULT:
        return "\n" not in text.strip() or not ("\t" in text or "→" in text or "{" in text)
    return text.startswith(("Error", "Exit code")) or any(sign in text for sign in _RUN_SIGNS)


def _lean_to_document(scored: list[Scores], opening: str) -> None:
    """A runbook's background is still runbook: only a drawer that plainly differs leaves its document's room."""
    if title := _TITLE.match(opening):
        for room, weight in _cues(_words(title[0])):
            scored[0][room] += 3 * weight
    scored[0]["episodic"] += 4 * bool(_OPENING_DATE.match(opening))
    if len(scored) > 1:
        # The opening says what a document is, so it counts as much as all the rest.
        room = _best({r: scored[0][r] * len(scored) + sum(scores[r] for scores in scored) for r in ROOMS})
        for scores in scored:
            scores[room] = max(scores[room], 0) + _DOCUMENT_PULL


def _words(text: str) -> bytes:
    return f" {text} ".encode("ascii", "replace").translate(_WORDS_ONLY)


def _cues(words: bytes) -> list[tuple[Room, int]]:
    found = {index for index, _, _ in _find_cues(words)}
    return [_WEIGHTS[index][1:] for index in found]


def _shows_code(text: str, role: Role | None) -> bool:
    """Users paste errors and runbooks fence commands, so neither counts."""
    if role is None:
        return text.count("\n    ") + text.count("\n\t") > 2 and text.count("(") + text.count("=") > 4
    return role in _AGENT and ("```" in text or text.count("\n    ") > 2)


def _pastness(words: bytes) -> int:
    """How far the past tense outweighs the present, from -4 to 4."""
    return max(-4, min(sum(words.count(mark) * weight for mark, weight in _TENSES.items()), 4))


def _score(text: str, role: Role | None) -> Scores:
    scores = dict.fromkeys(ROOMS, 0) | _PRIORS[role]
    words = _words(text)
    for room, weight in _cues(words):
        scores[room] += weight
    if _shows_code(text, role):
        scores["semantic"] += 8
        return scores
    steps = [word.lower() in _COMMANDS for word in _CLAUSE_OPENER.findall(f". {text}")]
    if role is None:
        # In a note an order is an instruction; in talk, it is the task of the moment.
        scores["procedural"] += 3 * (sum(steps) + text.count("\n$ "))
        scores["episodic"] += 2 * _pastness(words)
    else:
        scores["semantic"] += role == "user" and text.rstrip().endswith("?")
        scores["procedural"] += 2 * max(sum(steps) - 1, 0)
    scores["procedural"] += 4 * bool(_PURPOSE.match(text))
    return scores

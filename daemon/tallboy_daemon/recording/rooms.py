"""Chooses an item's room from its words and its role, with no vector."""

import re

from ahocorasick_rs import BytesAhoCorasick, Implementation

from tallboy.words import ROOMS, Role, Room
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
_FINDER = BytesAhoCorasick([cue for cue, _, _ in _WEIGHTS], implementation=Implementation.DFA)
_COMMANDS = frozenset(COMMANDS.split())
_CLAUSE_OPENER = re.compile(
    r"[\n.,:)]\s{0,4}(?:(?:and|[Tt]hen|[Ff]irst|[Nn]ext|[Ff]inally),? ){0,2}([A-Za-z]{2,9}) "
)
_PURPOSE = re.compile(r"To [a-z]+ [^\n.,:]{0,60}[,:]")
_DATED = re.compile(r"\d(?::\d\d\b|\d{3}-\d\d-\d\d| ?[ap]m\b)")
_TOOL_NAME = re.compile(r"[\w.:-]{2,80}(?:\n[\w.\[\]-]{1,40}: |\n\*\*\* |\Z)")
_SHORT_RESULT = 300
_MAX_READ = 4000

# What a role's text is when its words do not say: talk reports on the work at hand, a note states facts.
_PRIORS: dict[Role | None, dict[Room, int]] = {
    None: {"semantic": 1},
    "user": {"episodic": 3},
    "assistant": {"episodic": 3, "emotional": -4},
    "thinking": {"episodic": 3, "emotional": -8, "reflective": -2},
    "brief": {"procedural": 4, "emotional": -8},
}


def classify(text: str, role: Role | None) -> Room:
    """`role` is None for documents and memories."""
    if role == "tool_call":
        # The call is an event; the drawers after its first hold the content that it writes.
        return "episodic" if _TOOL_NAME.match(text) else "semantic"
    if role == "tool_result":
        return "episodic" if _is_outcome(text) else "semantic"
    scores = dict.fromkeys(ROOMS, 0) | _PRIORS[role]
    _add_evidence(scores, text[:_MAX_READ])
    return max(scores, key=scores.__getitem__)


def _is_outcome(text: str) -> bool:
    """Whether a tool's result tells how an action went, rather than what a file holds."""
    if len(text) < _SHORT_RESULT:
        return "\n" not in text.strip() or not ("\t" in text or "→" in text or "{" in text)
    return "FAIL" in text or " passed" in text or text.startswith(("Error", "Exit code", "Traceback"))


def _add_evidence(scores: dict[Room, int], text: str) -> None:
    words = f" {text} ".encode("ascii", "replace").translate(_WORDS_ONLY)
    for index in {index for index, _, _ in _FINDER.find_matches_as_indexes(words, overlapping=True)}:
        _, room, weight = _WEIGHTS[index]
        scores[room] += weight
    steps = sum(word.lower() in _COMMANDS for word in _CLAUSE_OPENER.findall(f"\n{text}"))
    scores["procedural"] += 2 * max(steps - 1, 0) + (4 if _PURPOSE.match(text) else 0)
    if _DATED.search(text):
        scores["episodic"] += 2

"""Picks, from what a user typed, the preferences and decisions that should outlast the session.

Junk is worse than nothing, so a sentence must stand on its own, and be worded to last or be said again.
"""

import re
from typing import NamedTuple

from tallboy.words import MemoryType
from tallboy_daemon.text import orders
from tallboy_daemon.text.sentences import Sentence, split_sentences, worded

MAX_MESSAGE = 2000
"""Characters. A longer message is nearly always pasted, or expanded from a template."""
MAX_REMARK = 400
"""A longer message sets out a task, and its orders are that task's terms however general they sound.
A short first paragraph may still be a remark, on whatever is pasted below it."""
MAX_SENTENCE = 300
FIRST_ORDER = 1000
"""An order's number is this plus its place in the message. The other statements are counted from 0, so a
change to which of those pass would give old ids, and the tombstones of forgotten ones, to other sentences."""


class Statement(NamedTuple):
    text: str
    type: MemoryType
    number: int
    """Ends the memory's id."""
    must_recur: bool = False
    """It is kept only if another session has it too."""

    @property
    def is_order(self) -> bool:
        return self.number >= FIRST_ORDER


_OPENING = r"^(?:(?:and|also|but|so|ok|okay|no|yes|oh|btw|fyi|note|important|please|pls|just|actually)\b[,:!]? ){0,3}"
_SETTING = (
    r"(?:(?:in|for|on|when|whenever|before|after) [^,]{3,60}, (?:please )?|(?:in|for) (?:this|our) \w+ )?"
)
_HABITS = (
    "use|run|write|add|commit|push|put|keep|ask|check|make|prefer|include|call|create|edit|modify|touch|delete|"
    "remove|merge|rebase|deploy|store|log|answer|reply|respond|format|test|pin|import|mock|change|update|start|"
    "give|show|send|name|install|build|do|be|follow|leave|set|sign|squash|amend|skip|suggest|mention|explain|"
    "force|hard-?code|bump|tag|open|wrap|return|read|lint|validate|document|book|schedule|share|expose|work"
)
_NAME = r"(?!(?:an?|the|this|that|these|those|it|my|our|your)\b)[a-z][a-z\d.+-]+(?: [a-z\d][a-z\d.+-]*)?"
_DECISION = worded(
    r"\b(?:we|i|the team)(?:'ve| have| has)? (?:finally |already |all )?"
    r"(?:decided|settled on|standardi[sz]ed on|opted (?:for|to))\b"
    r"|\b(?:we|the team)(?:'ve| have| has)? (?:agreed (?:on|to|that)|chose|chosen)\b"
    r"|\b(?:we're|we are|we'll|we will|let's) (?:going with|go with|sticking with|stick with|standardi[sz]e on) "
    r".*\b(?:for|as|over|instead of)\b"
    # A named thing in place of another. With an article or an identifier, it is a remark on the code at hand.
    rf"|{_OPENING}let's (?:use|switch to|move to) {_NAME} (?:instead of|rather than) {_NAME}(?:[,.!]|$)"
    rf"|{_OPENING}we(?:'ve| have)? (?:switched|migrated) (?:from {_NAME} )?to {_NAME}(?:[ ,.!]|$)"
    r"|^(?:final )?decision: |\b(?:the|our) (?:final )?decision (?:is|was) "
)
_PREFERENCE = worded(
    rf"{_OPENING}{_SETTING}(?:(?:you|we) (?:should |must )?|i want you to )?"
    r"(?:always|never|don't ever|do not ever) "
    rf"(?:{_HABITS})\b"
    rf"|{_OPENING}{_SETTING}i (?:always|never) (?:use|write|run|work|commit|deploy|rebase|squash)\b"
    rf"|{_OPENING}(?:i|we) (?:never|explicitly don't|explicitly do not) want\b"
    rf"|{_OPENING}we no longer (?:use|support)\b"
    r"|\b(?:from now on|from here on|going forward|henceforth|as a rule|in (?:all )?future sessions)\b"
    rf"|{_OPENING}(?:in (?:the )?future,|for future reference|remember(?: that\b|:))"
    rf"|{_OPENING}(?:remember|keep in mind),? (?:that )?(?:(?:to )?(?:always|never)|i|we|my|our)\b"
    r"|\b(?:i|we) (?:(?:always|generally|usually|strongly|really|much) )?prefer\b|\bmy preference is\b"
    r"|\b(?:our|my|the team's) (?:convention|policy|rule|standard) is\b"
    rf"|{_OPENING}(?:in|for) (?:this|our) (?:repo|repository|project|codebase|team),? we (?:only |don't )?use\b"
    rf"|{_OPENING}we (?:only |don't |do not )?use "
    r".*\b(?:here|everywhere|not|(?:in|for) this (?:repo|project|codebase))\b"
)
_QUESTION = worded(
    rf"\?|{_OPENING}(?:what|why|how|which|who|where"
    r"|(?:should|shall|can|could|would|do|did|have|are) (?:we|i|you)|is|does)\b"
)
_PASSING = worded(
    r"\b(?:for now|right now|this time|this once|today|tonight|temporarily|in this case|for the moment|maybe|perhaps"
    r"|not sure|i wonder|i think|i guess|hoping|whether"
    r"|(?:for|in) this (?:task|pr|session|change|commit|run|one|turn|conversation)"
    r"|(?:if|once|until|unless|before|suppose|why|what) (?:we|i)(?:'ve| have)? (?:decided|agreed|chose|prefer))\b"
)
# Anecdotes, good resolutions, reminders of the task and role play are worded like rules.
_STORY = worded(
    r"\b(?:i|(?:was|were|last \w+)\b.* we) (?:finally )?decided to "
    r"(?!use|go with|keep|drop|switch|stick|adopt|stay|migrate|replace|remove)"
    r"|\bi(?:'ll| will)\b.*\b(?:from now on|from here on|going forward)"
    r"|\bremember,? (?:that )?(?:(?:i|we) (?:was|were)|the (?:goal|aim|task|point|target))\b"
    r"|\b(?:act as|pretend|role-?play|you(?:'re| are| will be) (?:an?|my|the))\b"
)
# These lean on something said elsewhere, which the memory would not hold.
_DEPENDENT = worded(
    r"\b(?:option|approach|variant) (?:\d|[a-d]|one|two)\b"
    r"|\b(?:the (?:former|latter|above|following)|first one|second one)\b"
    r"|\b(?:do|use|prefer|on|with|against) (?:it|that|this|those|these|them)(?: (?:again|way|one|instead))?"
    r"(?: from now on| going forward)?(?:[,.!]|$)|:$"
)
_NOT_TYPED = re.compile(
    r"^(?:#{1,4} \w|\s*</?[a-z][\w-]*>|You are (?:an?|the) |---$|diff --git|@@ )", re.MULTILINE
)
_INTRODUCES_PASTE = worded(
    r"\b(?:says?|said|wrote|writes|reads|output|log|error|e-?mail|message|text|this|following|below|here's|here is"
    r"|translate|summari[sz]e|proofread|review|rewrite)\b[^\n.:]{0,60}:(?:\s|$)"
)
_ANNOUNCES_RULE = worded(r"\b(?:remember|rules?|preferences?|from now on|going forward)\b")
_QUOTED = re.compile(r'"[^"]{12,}"|“[^“”]{12,}”|`[^`]{12,}`|(?<!\w)\'[^\'\n]{12,}\'(?!\w)')
_FOREIGN_LINE = re.compile(
    r"\s{4}|\t|\s*(?:[>|$#\[{+]|//|/\*|--|\d+[:/→-]|[A-Z]{4,}\b:? \[|(?:ERROR|WARN\w*|INFO|DEBUG)\b)"
)
_CUES = re.compile(
    r"always|ever|decid|decision|settled|standard|opted|agreed|chose|with|now on|here on|forward|henceforth|rule"
    r"|future|remember|in mind|prefer|convention|policy|use |switch|migrated|move to|explicitly|no longer"
    r"|do ?n.?t|\b(?:do|no|stop|quit|avoid|sure|told|asked|telling|forgot|you \w+ to|only|when|where|every|each"
    r"|before|after|general|this)\b"
)


def lasting_statements(text: str) -> list[Statement]:
    if len(text) > MAX_MESSAGE or not _CUES.search(text.lower()) or _NOT_TYPED.search(text):
        return []
    typed = text[: _paste_start(text)]
    unquoted = _QUOTED.sub(lambda quote: "_" * len(quote[0]), typed)
    declared: dict[str, Statement] = {}
    ordered = []
    for sentence in split_sentences(typed):
        said = unquoted[sentence.start : sentence.end]
        if not _stands_alone(sentence, typed):
            continue
        if kind := _declared_type(said):
            if not _is_doubtful(said):
                declared.setdefault(sentence.text, Statement(sentence.text, kind, len(declared)))
        elif (order := orders.find(said)) and not _is_doubtful(said, order.start):
            is_remark = len(text) <= MAX_REMARK or sentence.end <= text.find("\n\n") <= MAX_REMARK // 2
            number, must_recur = FIRST_ORDER + sentence.start, not (order.is_general and is_remark)
            ordered.append(Statement(sentence.text[order.start :], "conversation", number, must_recur))
    return [*declared.values(), *ordered]


def _paste_start(text: str) -> int:
    """Where words such as "the README says:" hand over to someone else's."""
    for lead in _INTRODUCES_PASTE.finditer(text):
        if not _ANNOUNCES_RULE.search(text, max(0, lead.start() - 30), lead.end()):
            return lead.end()
    return len(text)


def _stands_alone(sentence: Sentence, text: str) -> bool:
    line_start = text.rfind("\n", 0, sentence.start) + 1
    return (
        len(sentence.text) <= MAX_SENTENCE
        and len(sentence.text.split()) >= 3
        and not _FOREIGN_LINE.match(text, line_start)
    )


def _declared_type(sentence: str) -> MemoryType | None:
    if _DECISION.search(sentence):
        return "decision"
    return "conversation" if _PREFERENCE.search(sentence) else None


def _is_doubtful(sentence: str, kept_from: int = 0) -> bool:
    doubts = (_QUESTION, _PASSING, _STORY)
    return any(doubt.search(sentence) for doubt in doubts) or bool(_DEPENDENT.search(sentence, kept_from))

"""Tells an order about the task at hand from one that will hold next time, by its grammar.

"Don't mock the clock" is about one clock, and may be about one test. "Don't use mocks" is about all of them.
"""

import re
from typing import NamedTuple

from tallboy_daemon.text.sentences import worded


class Order(NamedTuple):
    start: int
    """Where it begins in its sentence."""
    is_general: bool
    """If not, only saying it again shows that it lasts."""


_DETERMINER = (
    "an?|any|the|this|that|these|those|it|its|them|their|my|your|our|me|us|him|her|his|you|yourself|one|both|each|"
    "anything|everything|something|all|other|another|more|much|too|so|here|there|now|yet|just|only|same|what"
)
_PARTICLE = (
    "about|at|for|from|in|into|of|on|to|up|out|off|with|and|or|but|if|as|back|away|down|over|is|are|was|i|we"
)
_BARE = rf"(?!(?:{_DETERMINER}|{_PARTICLE})\b)[a-z`][\w`.+/-]*"
"""A word that names a kind of thing, having nothing before it that picks one out."""
_PLURAL = rf"(?:{_BARE} ){{0,2}}(?=[a-z-]+[^\Wsu]s(?![\w/-]|\.\w)){_BARE}"
_NOT = r"(?:don't|do not|never)(?: ever)? "
_IDIOM = (
    r"(?:worry|forget|know|think|care|see|get|understand|mind|bother|hesitate|have|need|want|like|stop)\b"
)
_FORBIDS = rf"{_NOT}(?!{_IDIOM})[a-z-]+ "
_KEEP = r"keep(?! (?:on )?(?!\w+thing)\w+ing (?:after|before|when|where|every|each))"
"""Not "keep reviewing after each phase", which ends with the work that is under way."""
_WORK = rf"(?:use|run|write|add|do|make|{_KEEP}|put|prefer|avoid|follow|include|ask|read|update|commit|check)"
_ASKED = r"(?:(?:make sure|be sure|remember|don't forget) (?:to|you) )"
_EVERY_TIME = (
    r"\b(?:(?:where|wherever|when|whenever) (?:possible|necessary|you can)|whenever|every time|each time|in general"
    r"|(?:before|after) (?:each|every|any|(?:you )?(?:commit|push|merg|releas|deploy)\w*)"
    r"|(?:in|for) this (?:repo|repository|project|codebase)|when (?:you )?(?:writ|add|commit|creat|edit)\w*)\b"
)

_GENERAL = worded(
    rf"{_FORBIDS}(?:{_PLURAL}|.*(?:{_EVERY_TIME}|\b(?:without asking|unless i|anymore|ever again)\b))"
    rf"|{_NOT}use {_BARE}"
    rf"|(?:stop|quit) (?!ever|any|some)[a-z]+ing {_BARE}"
    rf"|use {_BARE}(?: [\w`.+/-]+){{0,5}}(?:,? (?:not|never|instead of|rather than)|, no) {_BARE}"
    rf"|{_ASKED}?{_WORK} [^,;]*{_EVERY_TIME}"
    rf"|{_ASKED}(?:always|never) "
    rf"|(?:i (?:already |just )?(?:told|asked) you|i keep telling you)(?: \w+){{0,2}} (?:not to|to never|to always) "
    rf"|i (?:don't|do not|would only|only) (?:want|like) {_PLURAL}"
    rf"|(?:all |every |the )?{_BARE}(?: {_BARE}){{0,3}} (?:must|should) (?:always|never) "
    r"|we (?:also )?no longer [a-z]+ "
)
_BANS = worded(rf"no (?:more )?{_PLURAL}(?:!|,? please| ever)")
"""Only as a sentence of its own: after a comma it is as often a boast."""
_PARTICULAR = worded(
    rf"{_FORBIDS}|(?:stop|quit) [a-z]+ing |(?:use|avoid|prefer) |{_ASKED}|do {_PLURAL}"
    r"|(?:i (?:already |just )?(?:told|asked) you|you (?:forgot|need|have)) (?:not )?to "
)
_CLAUSE = worded(
    r"(?:^|[,;:] | - |\.\.+ ?| (?:and|but) )"
    r"(?:(?:and|also|but|so|ok|okay|yes|yeah|oh|btw|please|pls|just|again|actually|no(?=,))[,:!]? )*"
)
_CONDITION = worded(r"\b(?:if|when|unless|once|while|until)\b|^(?:in|for|on|before|after)\b")
_LEANS = worded(r"\b(?:it|them|those|these|(?:this|that)(?! (?:repo|project|codebase))\b|yet|for now)\b")
_REASON = worded(r"[,(]| (?:as|because|since|so) ")
_NEGATED = worded(r"\b(?:don't|not|never|no|stop|quit|avoid)\b(?! forget)")
_FILLER = worded(
    rf"{_DETERMINER}|{_PARTICLE}|do|don|dont|t|not|never|no|ever|stop|quit|avoid|please|make|be|sure|remember"
    "|forget|forgot|told|asked|already|need|have|always"
)
_GOES_ON = worded(rf"{_PARTICLE}|,|when\w*|where\w*|because|before|after|unless")
GIST_WORDS = 3


def find(sentence: str) -> Order | None:
    """The first general order in it, or else the first that could become one."""
    found = []
    for opening in _CLAUSE.finditer(sentence):
        clause = sentence[opening.end() :]
        is_general = bool(_GENERAL.match(clause) or (opening.start() == 0 and _BANS.match(clause)))
        if not (is_general or _PARTICULAR.match(clause)) or _LEANS.search(_REASON.split(clause, 1)[0]):
            continue
        if _CONDITION.search(sentence, 0, opening.start()):
            found.append(Order(0, is_general=False))
        elif len(gist(clause)) > 1:
            found.append(Order(opening.end(), is_general))
    return max(found, key=lambda order: order.is_general, default=None)


def gist(order: str) -> list[str]:
    """The first words that say what it is about, without the how and when that follow them."""
    found: list[str] = []
    for word in re.findall(r"[^\W_]+|,", order.lower()):
        if len(found) == GIST_WORDS or (len(found) > 1 and _GOES_ON.fullmatch(word)):
            break
        if word != "," and not _FILLER.fullmatch(word):
            found.append(word)
    return found


def forbids(order: str) -> bool:
    return bool(_NEGATED.search(_REASON.split(order, 1)[0]))

"""Tells the words that say what a text is about from those that any conversation with an agent has."""

import re
from collections.abc import Iterator
from itertools import islice

from tallboy.normal import UNSPACED
from tallboy_daemon.context import function_words
from tallboy_daemon.search.terms import STOP_WORDS, terms

SMALL_TALK = STOP_WORDS | frozenset(
    """ok okay k kk yes yeah yep yup no nope nah not sure thanks thank thx ty cheers please pls sorry hi hello hey bye
    goodbye morning evening night good great nice cool perfect awesome excellent fine right wrong correct exactly lgtm
    hmm hm oh ah wow lol alright well much lot lots many really actually maybe still again now today then next later
    continue proceed resume retry carry keep going go goes ahead wait stop hold done finish finished start begin
    let lets try trying looks look looking sounds seems seem works work worked working make makes made sense get got
    give tell show explain say said see know think mean want need like help use used using take put come back
    one two first second last other another same both each every everything anything something nothing thing things
    way off out over down only even ever never always already yet once too else instead rest whole away
    don doesn didn isn aren wasn won cannot shall must may might its im thats dont whats remind remember recall
    appreciate understood agreed agree amazing brilliant job idea question option step steps bit little
    meant says seen between regarding often own ship helpful mind moment minute forget stuff
    until till unless since though although however whether either neither nor without within through during against
    around along across among toward towards above below under upon anyway whatever whenever anyone someone
    gracias danke merci ja oui si sí vale weiter""".split()  # noqa: SIM905
)
CHORES = frozenset(
    """commit commits committed push pushed pull run ran running rerun test tests fix fixed fixes check checked
    change changes changed update updated add added apply undo revert file files code pass passed passes passing
    build review clean read write implement summarize summarise plan task error errors issue problem
    committing pushing merge merged branch main master origin pr open opened create created creating""".split()  # noqa: SIM905
)
"""Asked for in every project. They count in a query that has a subject, but are none themselves."""

_WORD = re.compile(rf"[{UNSPACED}]{{2}}|[^\W\d_{UNSPACED}][^\W_{UNSPACED}]+")
_QUESTION = re.compile(r"\b(?:how|which|where|why) ", re.IGNORECASE)
_UNSPACED_SMALL_TALK = frozenset(["谢 谢", "继 续", "好 的", "好", "は い", "감 사"])


def telling(text: str) -> list[str]:
    """The text's terms without small talk, and without the function words of its language."""
    filler = function_words.among(text, SMALL_TALK | CHORES)
    return [term for term in terms(text) if _tells(term) and term not in filler]


def is_chore(text: str) -> bool:
    """Whether it only orders routine work, such as "commit and push"."""
    return CHORES.issuperset(telling(text)) and not _QUESTION.search(text)


def subjects(text: str) -> Iterator[str]:
    """Each word of substance once, without a plural's ending."""
    found = set()
    for match in _WORD.finditer(text):
        word = match[0].lower()
        if word not in SMALL_TALK and word not in CHORES and (stem := word.removesuffix("s")) not in found:
            found.add(stem)
            yield stem


def has_subjects(text: str, count: int) -> bool:
    return len(list(islice(subjects(text), count))) == count


def _tells(term: str) -> bool:
    if term in _UNSPACED_SMALL_TALK or (term.isascii() and len(term) == 1):
        return False
    return not SMALL_TALK.issuperset(term.split())

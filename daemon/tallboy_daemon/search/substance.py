"""Tells the words that say what a text is about from those that any conversation with an agent has."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import islice

import stopwordsiso

from tallboy import normal
from tallboy.normal import UNSPACED
from tallboy_daemon.search.query import STOP_WORDS, terms

FEWEST = 2
"""So many of a text's words, and a third of them, must be in a language's list for it to be in that language."""
LONGEST_UNSPACED = 12

_ANY_WORD = re.compile(normal.WORD)
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")


def _function_words(text: str, english: frozenset[str]) -> set[str]:
    """The text's terms that any sentence of its language has, for the 57 besides English that Stopwords ISO lists.

    Only its own language counts: `die` is no filler in English.
    """
    plain = normal.normalised(text).lower()
    found = {pair for run in _UNSPACED_RUN.findall(plain) for pair in _in_run(run)}
    said = set(_ANY_WORD.findall(_UNSPACED_RUN.sub(" ", plain)))
    needed = max(FEWEST, len(said) / 3, len(said & english) + 1)
    if len(said) < needed:
        return found
    votes = Counter(language for word in sorted(said) for language in _languages().get(word, ()))
    language, count = votes.most_common(1)[0] if votes else ("", 0)
    filler = {word for word in said if language in _languages().get(word, ())} if count >= needed else set()
    return found | {term for term in terms(text) if filler.issuperset(term.split())}


def _in_run(run: str) -> set[str]:
    """Without spaces a term is two characters, and it is filler if listed words cover both."""
    covered = [False] * len(run)
    for start in range(len(run)):
        for end in range(start + 1, min(start + LONGEST_UNSPACED, len(run)) + 1):
            if run[start:end] in _languages():
                covered[start:end] = [True] * (end - start)
    return {" ".join(run[at : at + 2]) for at in range(max(len(run) - 1, 1)) if all(covered[at : at + 2])}


@cache
def _languages() -> dict[str, list[str]]:
    """By word."""
    found = defaultdict(list)
    for language in sorted(stopwordsiso.langs() - {"en"}):
        for word in {normal.normalised(word).lower() for word in stopwordsiso.stopwords(language)}:
            found[word].append(language)
    return dict(found)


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
    filler = _function_words(text, SMALL_TALK | CHORES)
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

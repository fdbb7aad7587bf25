"""The terms of a query."""

import re

from tallboy_daemon.store import words

MAX_TERMS = 48

STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be because been before being but by can could d did do does
    doing for from had has have having he her here hers him his how i if in into is it its just ll m me more most my
    of on or our re s she should so some such t than that the their them then there these they this those to up us ve
    very was we were what when where which while who whom why will with would you your""".split()  # noqa: SIM905
)

_UNSPACED_RUN = re.compile(f"[{words.UNSPACED}]+")
_COMPOUND = re.compile(r"[^\W_]+(?:[-_./:]+[^\W_]+)*")
_WORD = re.compile(r"[^\W_]+")


def terms(query: str) -> list[str]:
    """Words and phrases, any of which makes an item a candidate. `main.py` gives both its parts and itself."""
    found = []
    for run in _UNSPACED_RUN.findall(query):
        found += [" ".join(run[start : start + 2]) for start in range(max(len(run) - 1, 1))]
    for compound in _COMPOUND.findall(_UNSPACED_RUN.sub(" ", query)):
        parts = _WORD.findall(compound)
        found += [" ".join(parts), *parts, *words.identifier_parts(compound).split()]
    unique = list(dict.fromkeys(term.lower() for term in found))
    return ([term for term in unique if term not in STOP_WORDS] or unique)[:MAX_TERMS]

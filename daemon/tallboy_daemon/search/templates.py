"""Texts written from one template, such as a nightly job's prompt, must not crowd out all else."""

import re

import numpy as np

from tallboy_daemon.search.pool import Candidates, Floats
from tallboy_daemon.store.access import candidates
from tallboy_daemon.store.engine.sql import Db

SHOWN = 3
"""So many texts of a template keep their points."""
DAMPED = 0.5
"""What the others keep. They differ in something, so each is still a result of its own."""
SAME_WORDS = 0.75
"""The share of two texts' words that both have, leaving out those with a digit."""
FEWEST_WORDS = 4
CHARACTERS = 400

_DIGIT = re.compile("[0-9]")


def copies(db: Db, pool: Candidates, points: Floats, results: int) -> list[int]:
    """The places in the pool of the texts to be damped, as far down as it takes to find `results` others."""
    templates: list[tuple[set[str], list[int]]] = []
    is_copy: dict[int, bool] = {}
    for place in np.argsort(-points, kind="stable").tolist():
        if (text := pool.facts[place].text) in is_copy:
            continue
        said = candidates.beginning(db, text, CHARACTERS).lower().split()
        fixed = {word for word in said if word.isalpha() or not _DIGIT.search(word)}
        alike = next((texts for words, texts in templates if _are_alike(words, fixed)), None)
        if alike is None:
            templates.append((fixed, alike := []))
        alike.append(text)
        is_copy[text] = len(alike) > SHOWN
        if not (results := results - (not is_copy[text])):
            break
    return [place for place, facts in enumerate(pool.facts) if is_copy.get(facts.text)]


def _are_alike(one: set[str], other: set[str]) -> bool:
    both = len(one & other)
    return both >= max(FEWEST_WORDS, SAME_WORDS * (len(one) + len(other) - both))

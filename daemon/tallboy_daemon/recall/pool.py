"""A query's candidates, with the evidence for each."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tallboy_daemon.recall.matching import Match
from tallboy_daemon.store.candidates import Facts
from tallboy_daemon.store.catalogue.cards import Cards
from tallboy_daemon.store.sql import Ids

Floats = NDArray[np.float64]


class Pool(Struct, kw_only=True):
    """Each array has a value, or a column, for each of `facts`."""

    facts: list[Facts]
    ids: Ids
    cards: Cards
    matches: list[Match]
    held: NDArray[np.bool_]
    """A row for each match."""
    cosine: Floats
    """NaN where the item or the query has no vector."""
    timely: Floats
    """From 0 to 1: how near it lies to a time that the query names."""


def slot_of(item: Facts, by_session: bool) -> int:
    return (item.session or -item.id) if by_session else item.text

"""A query's candidates, with the evidence for each."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tallboy_daemon.search.matching import Match
from tallboy_daemon.store.access.candidates import Candidate
from tallboy_daemon.store.cache.columns import Columns
from tallboy_daemon.store.engine.sql import Ids

Floats = NDArray[np.float64]


class Candidates(Struct, kw_only=True):
    """Each array has a value, or a column, for each of `facts`."""

    facts: list[Candidate]
    ids: Ids
    columns: Columns
    matches: list[Match]
    held: NDArray[np.bool_]
    """A row for each match."""
    cosine: Floats
    """NaN where the item or the query has no vector."""
    timely: Floats
    """From 0 to 1: how near it lies to a time that the query names."""


def slot_of(item: Candidate, by_session: bool) -> int:
    return (item.session or -item.id) if by_session else item.text

"""An item that is chosen for a context."""

from msgspec import Struct

from tallboy.words import Layer

BRIEF, PART, WHOLE = 300, 400, 800
"""The most characters of an item."""


class Pick(Struct):
    item: int
    layer: Layer
    length: int = WHOLE
    position: int = 0
    score: float = 0
    via: str | None = None

"""A Bloom filter of a text's trigrams. A text has all the bits of each of its substrings.

The store keeps those of commands, so changing them takes a migration that derives the steps again.
"""

import numpy as np


def bits(text: str) -> list[int]:
    """256 of them, as four of SQLite's integers."""
    data = np.frombuffer(text.encode("utf-8", "surrogatepass"), np.uint8)
    seen = np.zeros(256, bool)
    seen[data[:-2] * 173 + data[1:-1] * 59 + data[2:]] = True  # Bytes wrap around.
    words: list[int] = np.packbits(seen).view("<i8").tolist()
    return words

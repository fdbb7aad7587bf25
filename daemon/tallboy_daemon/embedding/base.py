"""What an embedder is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from tallboy.settings import Embedding

Vectors = NDArray[np.float32]


class EmbedderError(Exception):
    """The embedder cannot work right now. The message names the cause and the remedy, never the text."""


class TextFailed(EmbedderError):
    """This one text or query gets no vector, but the embedder may well be sound."""


class Busy(EmbedderError):
    """The server wants to be left alone for `seconds`. If that is `passing`, it still counts as sound."""

    def __init__(self, message: str, seconds: float, passing: bool) -> None:
        super().__init__(message)
        self.seconds, self.passing = seconds, passing


class Embedder(ABC):
    """Every call blocks, may raise `EmbedderError`, and may overlap with calls from other threads."""

    model: str
    space: str
    """Names the vector space. Vectors of different spaces are never compared."""
    batch_size: int
    """How many texts `embed` takes in well under a second."""

    @abstractmethod
    def load(self, downloading: Callable[[float], None]) -> None:
        """Get ready, reporting the share downloaded if it must fetch. May be called again after a failure."""

    @abstractmethod
    def embed(self, texts: Sequence[str]) -> Vectors:
        """One row of unit length for each stored text."""

    @abstractmethod
    def embed_query(self, query: str) -> Vectors:
        """One vector of unit length."""


MAX_CHARACTERS = 8000
"""More than the models read, and few enough that a pasted log costs no more than a page."""


def beginning(text: str) -> str:
    """The part of a text that is embedded, free of the lone surrogates that no tokenizer takes."""
    return text.lstrip()[:MAX_CHARACTERS].encode(errors="replace").decode()


def prefixes(model: str, settings: Embedding, declared: tuple[str, str] = ("", "")) -> tuple[str, str]:
    """For stored texts and for queries. Nomic's models need them, and no server adds them."""
    document, query = (
        ("search_document: ", "search_query: ") if "nomic-embed-text" in model.lower() else declared
    )
    return (
        document if settings.document_prefix is None else settings.document_prefix,
        query if settings.query_prefix is None else settings.query_prefix,
    )

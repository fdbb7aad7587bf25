"""What every embedder does to a text first."""

MAX_CHARACTERS = 8000
"""More than the models read, and few enough that a pasted log costs no more than a page."""


def beginning(text: str) -> str:
    """The part of a text that is embedded, free of the lone surrogates that no tokenizer takes."""
    return text.lstrip()[:MAX_CHARACTERS].encode(errors="replace").decode()

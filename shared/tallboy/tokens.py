"""Estimates tokens without a tokenizer, erring high."""

UNITS_PER_TOKEN = 4


def size(text: str) -> int:
    """In quarters of a token: 1 for an ASCII character, 3 for a Greek one, 5 for a Chinese one, 7 for an emoji.

    It is never less than the text's length in characters, UTF-16 units or bytes.
    """
    return 2 * len(text.encode("utf-8", "surrogatepass")) - len(text)


def estimate(text: str) -> int:
    return -(-size(text) // UNITS_PER_TOKEN)

"""Reads text files as people really save them."""

import os
import stat

from tallboy.errors import InvalidParams

MAX_FILE_BYTES = 64 * 1024 * 1024
SAMPLE_BYTES = 64 * 1024
"""How much of a file decides whether it is text at all."""
LEAST_CONFIDENCE = 0.01
"""Low, because a short text in Windows-1252 is told correctly at 0.02."""
STRAY_BYTES = "replace"
"""The name of the codecs' error handler for bytes that do not belong to the encoding."""
FEWEST_BYTES_TO_GUESS = 12
"""Without effect; kept for programs that import it."""

# chardet takes a terminal's control bytes for binary. Spaces in their place keep UTF-16 aligned.
_WITHOUT_CONTROLS = bytes.maketrans(b"\a\b\x1b", b"   ")


def read_text(path: str) -> str:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise InvalidParams(f"{path} is not a regular file")
        if status.st_size > MAX_FILE_BYTES:
            raise InvalidParams(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
        with open(path, "rb") as file:
            return decode(file.read(), path)
    except OSError as error:
        raise InvalidParams(f"cannot read {path}: {error.strerror}") from error


def decode(data: bytes, name: str) -> str:
    """The text in `data`, with line ends as `\\n`. `name` is for the error if it cannot be read."""
    if not (encoding := encoding_of(data)):
        raise InvalidParams(f"{name} is a binary file, or its encoding cannot be told; save text as UTF-8")
    text = data.decode(encoding, STRAY_BYTES).replace("\r\n", "\n")
    return text if "\n" in text else text.replace("\r", "\n")


def encoding_of(data: bytes) -> str | None:
    """The codec for a user's own file, or None if it cannot be told."""
    encoding, confidence = _detect(data)
    return encoding if confidence >= LEAST_CONFIDENCE else None


def is_binary(data: bytes) -> bool:
    """Whether a file that begins with `data` is not text in any encoding."""
    encoding, confidence = _detect(data[:SAMPLE_BYTES])
    return encoding is None and confidence > 0


def wide_encoding(data: bytes) -> str | None:
    """The codec for a file that begins with `data`, if it is UTF-16 or UTF-32, with or without a BOM."""
    sample = data[:4096]
    # Every log passes here, and only one with a NUL is worth the import.
    encoding = encoding_of(sample) if 0 in sample else None
    return encoding if encoding and encoding.startswith(("utf-16", "utf-32")) else None


def decode_utf8(data: bytes) -> str:
    """For what is UTF-8 by its format. A stray byte becomes U+FFFD."""
    return data.decode("utf-8", STRAY_BYTES)


def _detect(data: bytes) -> tuple[str | None, float]:
    import chardet  # slow to import

    found = chardet.detect(
        data.translate(_WITHOUT_CONTROLS),
        max_bytes=len(data) or 1,
        exclude_encodings=("hz", "utf-7"),  # Plain ASCII can pass for these.
        prefer_superset=True,
        compat_names=False,
        no_match_encoding=None,
    )
    return found["encoding"], found["confidence"]

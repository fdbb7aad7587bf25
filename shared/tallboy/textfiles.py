"""Reads text files as people really save them."""

import codecs
import os
import stat

from tallboy.errors import InvalidParams

MAX_FILE_BYTES = 64 * 1024 * 1024

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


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
    """The text in `data`, with line ends as `\\n`. `name` is for the error if it is binary."""
    encoding = next((encoding for mark, encoding in _MARKS if data.startswith(mark)), "utf-8-sig")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = data.decode("cp1252", "replace")
    if "\0" in text:
        raise InvalidParams(f"{name} is a binary file, not text")
    return text.replace("\r\n", "\n")

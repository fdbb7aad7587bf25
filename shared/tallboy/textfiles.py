"""Reads text files as people really save them."""

import codecs
import os
import re
import stat

from tallboy.errors import InvalidParams

MAX_FILE_BYTES = 64 * 1024 * 1024
SAMPLE_BYTES = 64 * 1024
"""How much of a file decides its encoding, and whether it is text at all."""
FEWEST_BYTES_TO_GUESS = 12
"""With fewer non-ASCII bytes than this a guess is a coin toss, and Windows-1252 is likelier."""
STRAY_BYTES = "tallboy-windows-1252"
"""The name of a codec's error handler that reads them as Windows-1252."""

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_BINARY_SIGNATURES = (b"%PDF-", b"PK\x03\x04", b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\x89PNG", b"\xff\xd8\xff")
_NEVER_IN_TEXT = bytes([*range(7), *range(14, 27), *range(28, 32)])
_COMMON_ENCODINGS = ["cp1251", "koi8_r", "cp1253", "cp1255", "cp1256", "cp874"]
_COMMON_ENCODINGS += ["cp932", "euc_jp", "gb18030", "big5", "euc_kr"]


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
    if is_binary(data):
        raise InvalidParams(f"{name} is a binary file, not text")
    if wide := wide_encoding(data):
        text = data.decode(wide, "replace")
    else:
        text = _decode_narrow(data.removeprefix(codecs.BOM_UTF8))
    text = text.replace("\r\n", "\n")
    return text if "\n" in text else text.replace("\r", "\n")


def is_binary(data: bytes) -> bool:
    """Whether a file that begins with `data` is not text. A stray NUL does not make it binary."""
    sample = data[:SAMPLE_BYTES]
    if wide := wide_encoding(sample):
        sample = sample.decode(wide, "replace").encode()
    controls = len(sample) - len(sample.translate(None, _NEVER_IN_TEXT))
    return sample.startswith(_BINARY_SIGNATURES) or controls * 25 > len(sample)


def wide_encoding(data: bytes) -> str | None:
    """The codec for a file that begins with `data`, if it is UTF-16 or UTF-32, with or without a BOM."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Spaces, digits and line ends put a NUL on the same side of each pair, whatever the script.
    sample = data[:4096]
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    if max(even, odd) < max(2, len(sample) // 32) or min(even, odd) * 3 > max(even, odd):
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def decode_utf8(data: bytes) -> str:
    """UTF-8, in which any stray byte is read as Windows-1252."""
    return data.decode("utf-8", STRAY_BYTES)


def _decode_narrow(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        sample = data[max(0, error.start - 1024) :][:SAMPLE_BYTES]
    return (_is_another_script(sample) and _guess(data)) or decode_utf8(data)


def _is_another_script(sample: bytes) -> bool:
    """Western text has lone accents among ASCII letters; other scripts have runs of high bytes."""
    text = sample.decode("utf-8", "surrogateescape")
    invalid = len(re.findall("[\udc80-\udcff]", text))
    valid = len(text) - len(text.encode("ascii", "ignore")) - invalid
    runs = [len(run) for run in re.findall(rb"[\x80-\xff]+", sample)]
    in_words = sum(length for length in runs if length >= 3)
    return invalid > valid and sum(runs) >= FEWEST_BYTES_TO_GUESS and in_words * 3 > sum(runs)


def _guess(data: bytes) -> str | None:
    from charset_normalizer import from_bytes  # slow to import, and seldom needed

    best = from_bytes(data, cp_isolation=_COMMON_ENCODINGS).best()
    return None if best is None else str(best)


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(STRAY_BYTES, _as_windows_1252)

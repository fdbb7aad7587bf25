"""Measures a line of JSON before it is decoded."""

from collections.abc import Iterator

SLICE_BYTES = 256 << 10


def values_in(line: bytearray, most: int) -> int:
    """Without decoding them, which takes 25 times their size. It stops soon after `most`."""
    count, in_string, backslash = 1, False, b""
    for part in slices(line):
        piece = (backslash + part).replace(b"\\\\", b"")
        backslash = b"\\" if piece.endswith(b"\\") else b""
        parts = piece.replace(b'\\"', b"").split(b'"')
        count += sum(map(b"".join(parts[in_string::2]).count, b",[{"))
        in_string ^= len(parts) % 2 == 0
        if count > most:
            break
    return count


def slices(line: bytearray) -> Iterator[bytes]:
    """Between two, other threads get their turn."""
    return (bytes(line[start : start + SLICE_BYTES]) for start in range(0, len(line), SLICE_BYTES))

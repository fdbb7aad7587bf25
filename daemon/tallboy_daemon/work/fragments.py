"""Completes an error that was pasted without its qualifier, its prefix or its last part.

The store has signatures only of whole lines, so the keyword index finds the lines that a fragment may be part of.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from tallboy_daemon.store.access import failures
from tallboy_daemon.store.engine.sql import Db, Where
from tallboy_daemon.store.tables import messages
from tallboy_daemon.text import error_lines
from tallboy_daemon.text.error_lines import Line

LINES = 3
"""The most telling of an error."""
SOUGHT_WORDS = 5
RESULTS = 20
WHOLES = 4


def completed(db: Db, where: Where, lines: list[Line]) -> list[Line]:
    """A line that was never seen, but is part of some that were, stands for those."""
    telling = [line for line in error_lines.by_promise(lines)[:LINES] if _says_enough(line)]

    def complete(line: Line) -> Line:
        if line not in telling or failures.showing(db, where, line.signature, 1):
            return line
        wholes = dict.fromkeys(whole.signature for whole in _wholes(db, where, line))
        seen = [each for each in wholes if failures.showing(db, where, each, 1)][:WHOLES]
        return replace(line, signature=seen[0], others=tuple(seen[1:])) if seen else line

    return [complete(line) for line in lines]


def _says_enough(line: Line) -> bool:
    return not line.is_summary and line.words >= (2 if line.is_marked else 3)


def _wholes(db: Db, where: Where, part: Line) -> Iterator[Line]:
    whole_words = dict.fromkeys(part.signature.split()[: -1 if error_lines.breaks_off(part) else None])
    if not (
        words := sorted((word for word in whole_words if word in part.text.lower()), key=len)[-SOUGHT_WORDS:]
    ):
        return
    outputs = (messages.text(db, result) for result in failures.holding(db, where, words, RESULTS))
    said = (line for output in outputs for line in error_lines.ends(output).splitlines())
    for each in dict.fromkeys(line for line in said if all(word in line.lower() for word in words)):
        yield from (whole for whole in error_lines.read(each) if error_lines.is_part(part, whole))

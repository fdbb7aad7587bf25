"""Replaces secrets with `[redacted:kind]` before any text is stored.

One pass finds every cue, a short literal such as `ghp_` or `password`; patterns run only where a cue begins.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tallboy.settings import Redaction
from tallboy_daemon.runtime.compiled import finder
from tallboy_daemon.text.secret_places import PLACES, Place
from tallboy_daemon.text.secret_shapes import SHAPES, Shape

_RULES: tuple[Shape | Place, ...] = (*SHAPES, *PLACES)
_CUES = [(cue.encode(), rank) for rank, rule in enumerate(_RULES) for cue in rule.cues]
_find_cues = finder([b"private>", *(cue for cue, _ in _CUES)])
_PRIVATE_TAG = re.compile(r"<(/?)private>", re.IGNORECASE)
_TYPE_ARGUMENT = re.compile(r"(?:(?<=\w)|(?<=::))<(?:Private>|PRIVATE>|private>[>,;(){])", re.ASCII)
_MARKER = re.compile(r"(\[redacted:[^\[\]\n]{1,100}\]|\[forgotten\])")


class Secret(NamedTuple):
    start: int
    end: int
    kind: str
    rank: int = -1
    """Of two secrets that start together, the lower rank gives the name."""


class Redactor:
    def __init__(self, settings: Redaction) -> None:
        self._enabled = settings.enabled
        self._own_patterns = [(kind, re.compile(pattern)) for kind, pattern in settings.patterns.items()]

    def redact(self, text: str) -> str:
        if not self._enabled:
            return text
        secrets = find_secrets(text)
        for kind, pattern in self._own_patterns:
            secrets.extend(_own_secrets(text, kind, pattern))
        return _replace(text, secrets) if secrets else text


def find_secrets(text: str) -> list[Secret]:
    """What the built-in rules find, in no order and perhaps overlapping."""
    # One byte for each character, so that offsets carry over.
    folded = text.encode("ascii", "replace").lower()
    secrets: list[Secret] = []
    resume: dict[int, int] = {}
    tagged = False
    for index, start, _ in _find_cues(folded):
        if index == 0:
            tagged = True
            continue
        rank = _CUES[index - 1][1]
        rule = _RULES[rank]
        if start < resume.get(rank, 0) or not (match := rule.pattern.match(text, start)):
            continue
        if isinstance(rule, Shape):
            secrets.append(Secret(*match.span(match.lastindex or 0), rule.kind, rank))
            resume[rank] = match.end()
        else:
            for found in rule.secrets(match):
                secrets.append(Secret(*found, rank))
                resume[rank] = found[1]
    if tagged:
        secrets.extend(_private_spans(text))
    return secrets


def _private_spans(text: str) -> Iterator[Secret]:
    """Spans may nest. One that is never closed runs to the end, unless its tag is code."""
    depth = start = 0
    argument = None
    for tag in _PRIVATE_TAG.finditer(text):
        if not tag[1]:
            if _TYPE_ARGUMENT.match(text, tag.start()):
                argument = tag
            elif text[tag.start() - 1 : tag.end() + 1] != f"`{tag[0]}`":
                start = start if depth else tag.start()
                depth += 1
        elif depth:
            depth -= 1
            if not depth:
                yield Secret(start, tag.end(), "private")
                argument = None
        elif argument:  # It is closed, so it was a tag after all.
            yield Secret(argument.start(), tag.end(), "private")
            argument = None
    if depth:
        yield Secret(start, len(text), "private")


def _own_secrets(text: str, kind: str, pattern: re.Pattern[str]) -> Iterator[Secret]:
    """A user's pattern sees only the text between markers, so that it never redacts a marker again."""
    group = "secret" if "secret" in pattern.groupindex else 0
    edges = [0, *(edge for marker in _MARKER.finditer(text) for edge in marker.span()), len(text)]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        for match in pattern.finditer(text, start, end):
            if match[group]:
                yield Secret(*match.span(group), kind)


def _replace(text: str, secrets: list[Secret]) -> str:
    """Secrets that overlap become one marker."""
    parts: list[str] = []
    done = 0
    for secret in sorted(secrets, key=lambda secret: (secret.start, secret.rank)):
        if secret.start >= done:
            parts += text[done : secret.start], f"[redacted:{secret.kind}]"
        done = max(done, secret.end)
    return "".join([*parts, text[done:]])

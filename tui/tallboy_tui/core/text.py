"""Turns text into `Content`. Textual reads a plain string as markup, so no stored text is shown as one."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from textual.content import Content, Span

from tallboy import matches
from tallboy.display import harmless
from tallboy.records import Item
from tallboy.times import local

Part = str | tuple[str, str] | Content
"""Text, text with its style, or what `styled` has already made."""

MATCH = "bold underline $match"
MAX_PREVIEW = 12_000


def styled(*parts: Part) -> Content:
    return Content.assemble(*map(_harmless, parts))


def _harmless(part: Part) -> Part:
    if isinstance(part, tuple):
        return harmless(part[0]), part[1]
    return harmless(part) if isinstance(part, str) else part


def muted(text: str) -> Content:
    return styled((text, "$muted"))


def lines(*parts: Part) -> Content:
    return Content("\n").join(map(styled, parts))


def dotted(*parts: Part | None) -> Content:
    """The parts that are not empty, with dots between them."""
    return muted(" · ").join(styled(part) for part in parts if part)


def fine_print(*parts: str | None) -> Content:
    return dotted(*(muted(part) for part in parts if part))


def hint(key: str, meaning: str) -> Content:
    return styled((key, "bold $primary"), " ", (meaning, "$muted"))


def notice(title: str, *advice: Part) -> Content:
    """What an empty pane says: what is missing, then what to do about it."""
    return lines((title, "bold"), *(muted(part) if isinstance(part, str) else part for part in advice))


def fit(content: Content, width: int, *, pad: bool = True) -> Content:
    """`content` on one line of `width` columns."""
    line = Content(harmless(content.plain, one_line=True), list(content.spans))
    return line.truncate(max(width, 0), ellipsis=True, pad=pad)


def spread(left: Content, right: Content, width: int) -> Content:
    """One line with `right` at its end. Where they do not fit, `left` is cut."""
    right = fit(right, width, pad=False)
    gap = " " if right else ""
    return fit(left, width - right.cell_length - len(gap)) + gap + right


def facts(pairs: Iterable[tuple[str, Part | None]]) -> Content:
    """Labels and their values, a pair a line. Empty values are left out."""
    shown = [(label, value) for label, value in pairs if value]
    width = max((len(label) for label, _ in shown), default=0) + 2
    return lines(*(styled(muted(label.ljust(width)), value) for label, value in shown))


def bar(share: float, width: int, style: str, *, track: bool = False) -> Content:
    filled = min(width, max(round(share * width), 1 if share > 0 else 0))
    return styled(("━" * filled, style), (("─" if track else " ") * (width - filled), "$track"))


@dataclass(frozen=True)
class Highlighter:
    """Marks the words of a query in stored text."""

    query: str = ""
    exact: bool = False
    any_case: bool = False
    """For `mark`: the query is one literal phrase, in any case."""

    def phrases(self, text: str) -> list[tuple[int, int]]:
        return [found.span() for found in re.finditer(re.escape(self.query), text, re.IGNORECASE)]

    def passage(self, item: Item) -> str:
        return _passage(self, item.text, item.starts_inside, item.ends_inside)

    def mark(self, content: Content) -> Content:
        if not self.query:
            return content
        if self.any_case:
            return _marked(content, self.phrases(content.plain))
        return _marked(content, matches.find_matches(self.query, content.plain, exact=self.exact))

    def excerpt(self, text: str, width: int) -> Content:
        return _excerpt(self, text if self.query else text[:2000], max(width, 8))

    def preview(self, text: str) -> Content:
        shown = self.mark(styled(text[:MAX_PREVIEW].strip("\n").expandtabs(4)))
        return shown + muted(left_out(text, MAX_PREVIEW))


@lru_cache(maxsize=128)  # Every row in sight is drawn again with each move of the cursor.
def _excerpt(words: Highlighter, text: str, width: int) -> Content:
    line, spans = matches.excerpt(words.query, text, width, exact=words.exact)
    return _marked(Content(line), spans)


@lru_cache(maxsize=128)
def _passage(words: Highlighter, text: str, starts_inside: bool, ends_inside: bool) -> str:
    return matches.passage(words.query, text, starts_inside, ends_inside, exact=words.exact)


def left_out(text: str, shown: int) -> str:
    rest = len(text) - shown
    return f"\n… {rest:,} more characters. Press s to save the whole text." if rest > 0 else ""


def _marked(content: Content, spans: list[tuple[int, int]]) -> Content:
    return content.add_spans([Span(start, end, MATCH) for start, end in spans])


def short_time(time: datetime) -> str:
    """Absolute, like every time shown, so an idle screen needs no redrawing."""
    time, now = local(time), datetime.now()
    if time.date() == now.date():
        return f"{time:%H:%M}"
    return f"{time.day} {time:%b}" if time.year == now.year else f"{time:%b %Y}"


def clock(time: datetime) -> str:
    """To the second if it is today."""
    time = local(time)
    return f"{time:%H:%M:%S}" if time.date() == datetime.now().date() else f"{time.day} {time:%b %H:%M}"

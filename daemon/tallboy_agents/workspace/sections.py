"""Cuts Markdown at its headings, into pieces small enough to be injected whole."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt

MAX_CHARACTERS = 1000
"""About what the default model reads, and a third of the default context."""
MAX_TRAIL_CHARACTERS = 200

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n[\w-]+:.*?\n---[ \t]*$", re.DOTALL | re.MULTILINE)


class Section(NamedTuple):
    heading: str
    """With the headings above it, as `Deploying > Staging`. Empty before the first heading."""
    text: str


class _Heading(NamedTuple):
    level: int
    title: str
    start: int
    end: int


def sections(markdown: str) -> list[Section]:
    """Each distinct piece once, in order. Its text begins with its heading, so it stands alone."""
    markdown = re.sub(r"\r\n?", "\n", markdown)
    lines = markdown.split("\n")
    headings = [_Heading(0, "", 0, 0), *_headings(markdown), _Heading(0, "", len(lines), len(lines))]
    has_title = headings[1].level == 1 and sum(heading.level == 1 for heading in headings) == 1
    found: list[Section] = []
    above: list[_Heading] = []
    for heading, following in itertools.pairwise(headings):
        above = [outer for outer in above if outer.level < heading.level]
        # A file's title is said once: in every section, it would make them all look alike to a search.
        is_said = has_title and any(section.heading for section in found)
        trail = [outer.title for outer in above if outer.title and not (outer.level == 1 and is_said)]
        name = " > ".join([*trail, heading.title])
        above.append(heading)
        body = "\n".join(lines[heading.end : following.start]).strip("\n").rstrip()
        if len(name) > MAX_TRAIL_CHARACTERS:
            name, body = name[:MAX_TRAIL_CHARACTERS], f"{heading.title}\n{body}".rstrip()
        if body:
            found += [Section(name, f"{name}\n{piece}".lstrip("\n")) for piece in _pieces(body)]
        elif heading.title and following.level <= heading.level:
            found.append(Section(name, name))
    return list(dict.fromkeys(found))


def _headings(markdown: str) -> Iterator[_Heading]:
    # The line that closes front matter would otherwise underline a heading.
    markdown = _FRONT_MATTER.sub(lambda matter: "\n" * matter[0].count("\n"), markdown)
    tokens = MarkdownIt().disable(["inline", "html_block"]).parse(markdown)
    for token, content in itertools.pairwise(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            yield _Heading(int(token.tag[1]), " ".join(content.content.split()), *token.map)


def _pieces(body: str) -> Iterator[str]:
    """Cut between paragraphs if possible, else between lines, sentences or words."""
    start = 0
    while start < len(body):
        end = start + MAX_CHARACTERS
        if end < len(body):
            earliest = start + MAX_CHARACTERS // 4
            cuts = ((body.rfind(gap, earliest, end), gap) for gap in ("\n\n", "\n", ". ", " "))
            end = next((at + len(gap) for at, gap in cuts if at >= 0), end)
        if piece := body[start:end].strip("\n").rstrip():
            yield piece
        start = end

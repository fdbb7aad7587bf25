"""The manual's links lead somewhere."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MARKDOWN = MarkdownIt().enable("table")


def links(page: Path) -> Iterator[str]:
    for block in MARKDOWN.parse(page.read_text("utf-8")):
        for token in block.children or ():
            target = str(token.attrGet("href") or token.attrGet("src") or "")
            if target and "://" not in target:
                yield target


@cache
def anchors(page: Path) -> set[str]:
    """As GitHub makes them from headings."""
    tokens = MARKDOWN.parse(page.read_text("utf-8"))
    headings = (tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link: str, origin: Path) -> bool:
    name, _, anchor = link.partition("#")
    target = origin.parent / name if name else origin
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_link_resolves() -> None:
    assert [(page.name, link) for page in PAGES for link in links(page) if not resolves(link, page)] == []


def test_the_readme_leads_to_every_page() -> None:
    assert set(PAGES[1:]) <= {ROOT / link for link in links(PAGES[0])}


def test_the_pages_that_code_and_settings_name_exist() -> None:
    files = [file for folder in ("shared", "daemon", "tui") for file in (ROOT / folder).rglob("*.py")]
    named = {
        (file.name, link)
        for file in (*files, ROOT / "config.example.toml")
        for link in re.findall(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?", file.read_text("utf-8"))
    }
    assert named
    assert [(name, link) for name, link in named if not resolves(link, PAGES[0])] == []

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tallboy import tokens
from tallboy.framing import CLOSING, OPENING, Quote, Section, cut_blocks, frame

PIECES = [
    OPENING, CLOSING, CLOSING.upper(), "=== L2 memories", "== 1 | 2026-01-01 | user", "=", " ", ">", "|", "x",
    "\n", "\r", "\r\n", "\x0b", "\x0c", "\x1c", "\x85", "\u2028", "\u2029", "\x1b[2K", "\0", "\u200b",
]  # fmt: skip
forgeries = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


@given(text=forgeries, name=forgeries)
def test_stored_text_adds_no_line_of_ours(text, name):
    block = frame([Section("L3 drawers", [Quote(("id", name), text)])])
    for shown in (block, html.escape(block)):
        ours = [line for line in shown.splitlines() if re.match(r"\s*={2,3} ", line)]
        assert len(ours) == 4 and ours[2].count("|") == 1
        assert not any(re.match(r"[\s\u200b]*={2,3}(?!=)", line) for line in shown.splitlines()[3:-1])
    assert block.lower().count(OPENING) == block.lower().count(CLOSING) == 1
    assert cut_blocks(f"before\n{block}\nafter") == "before\nafter"


def test_ordinary_text_stays_verbatim():
    code = "if a <= b and c == d:\n\treturn [x | y]\n\n===== 3 passed ====="
    block = frame([Section(None, [Quote((), code)])])
    assert block.split("\n")[1:-1] == code.split("\n")


@pytest.mark.parametrize(
    ("text", "count"), [("", 0), ("a", 1), ("a" * 400, 100), ("я" * 4, 3), ("語" * 4, 5)]
)
def test_other_scripts_count_for_more_tokens(text, count):
    assert tokens.estimate(text) == count

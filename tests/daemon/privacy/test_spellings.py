import html
import json
import unicodedata
from urllib.parse import quote, quote_plus

import pytest

from tallboy.errors import InvalidParams
from tallboy_daemon.text import blanking
from tallboy_daemon.text.blanking import MARKER
from tallboy_daemon.text.spellings import Spellings
from tests.support.remnants import all_bytes

NAME = "Renée Weißdorn"


def spellings_of(text):
    escaped = json.dumps(text)[1:-1]
    return {
        text.upper(),
        text.lower(),
        unicodedata.normalize("NFD", text),
        escaped,
        json.dumps(escaped)[1:-1],
        json.dumps(unicodedata.normalize("NFD", text.upper()))[1:-1],
        repr(text.encode())[2:-1],
        "".join(chr(byte) if byte < 128 else f"\\{byte:o}" for byte in text.encode()),
        quote(text),
        quote_plus(text),
        html.escape(text).encode("ascii", "xmlcharrefreplace").decode(),
        text.replace(" ", "\n    "),
        text.replace(" ", "\N{NO-BREAK SPACE}"),
        text.replace(" ", "\\n"),
        text.replace(" ", "\x1b[0m \x1b[1;32m"),
    }


@pytest.mark.parametrize(
    "text", [NAME, 'the "a/b" café', "김민준 과장", "Йордан Ёлкин", "𠮷田 ガイ", "Line\nbreak é"]
)
def test_every_spelling_is_blanked_and_nothing_around_it(text):
    for spelt in spellings_of(text):
        around = "ﬁrst e\u0301 \\u00e9 (@@), and ß: @@!"
        assert blanking.without(around.replace("@@", spelt), Spellings(text)) == around.replace("@@", MARKER)


def test_another_spelling_of_a_short_text_is_a_whole_word():
    left = blanking.without("ANN is planning, ann_b\\nann, Annual", Spellings("Ann"))
    assert left == f"{MARKER} is planning, {MARKER}_b\\n{MARKER}, {MARKER}ual"
    assert blanking.without(f"a {MARKER}", Spellings("FORGOTTEN")) == f"a {MARKER}"
    assert blanking.without("a \\ b\u0301", Spellings("\u0301")) == f"a \\ b{MARKER}"


def test_other_spellings_are_counted_and_erased_only_when_asked(daemon):
    across_drawers = " ".join([json.dumps(NAME.upper()), *["".join(f"\\u{ord(c):04x}" for c in NAME)] * 30])
    daemon.say("s", f"Call {NAME}.", f"{NAME} signs as {NAME.upper()}.", across_drawers, wing="shop")
    daemon.say("t", NAME.lower(), wing="yard")
    daemon("remember", text="A supplier.", tags=[quote(NAME)], wing="shop")
    with pytest.raises(InvalidParams, match="only with `text`"):
        daemon("forget", session="s", any_spelling=True)
    assert daemon("forget", text=NAME, wing="yard", dry_run=True)["other_spellings"] == 1
    preview, receipt = daemon("forget", text=NAME, dry_run=True), daemon("forget", text=NAME)
    assert (receipt["messages"], receipt["memories"], receipt["other_spellings"]) == (2, 0, 4)
    assert preview == receipt | {"dry_run": True}

    receipt = daemon("forget", text=NAME, any_spelling=True)
    assert (receipt["messages"], receipt["memories"], receipt["other_spellings"]) == (3, 1, 0)
    assert daemon("forget", text=NAME, dry_run=True)["other_spellings"] == 0
    assert [message["text"] for message in daemon.all("transcript", session="s")][1:] == [
        f"{MARKER} signs as {MARKER}.",
        " ".join([f'"{MARKER}"', *[MARKER] * 30]),
    ]
    assert daemon("verify")["problems"] == []
    assert b"dorn" not in all_bytes(daemon).lower()

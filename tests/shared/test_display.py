import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tallboy.display import cells, harmless, harmless_json, shorten

any_text = st.text(st.characters(max_codepoint=0x3100) | st.sampled_from("\x1b\r\n\t\x9b\u202e\ud800"))


@given(any_text)
def test_no_control_but_line_ends_and_tabs_survives(text):
    shown = harmless(text)
    assert {c for c in shown if unicodedata.category(c) in ("Cc", "Cs")} <= {"\n", "\t"}
    assert "\u202e" not in shown


@given(any_text)
def test_one_line_keeps_every_position(text):
    line = harmless(text, one_line=True)
    assert len(line) == len(text)
    assert len(line.splitlines()) <= 1


@pytest.mark.parametrize("text", ["[/etc/hosts] list[str]", "数据库 👩‍💻 שלום", "a\tb\nc"])
def test_ordinary_text_is_untouched(text):
    assert harmless(text) == text


def test_controls_stay_visible():
    assert harmless("\x1b[2Jgone\rback\r\n") == "␛[2Jgone␍back\n"


def test_json_keeps_its_value_without_a_raw_control():
    value = {"text": "é \x9b31m \x7f \u202e \ud800"}
    encoded = harmless_json(json.dumps(value, ensure_ascii=False))
    assert json.loads(encoded) == value
    assert encoded.isprintable()


@given(any_text, st.integers(1, 30))
def test_shortened_text_fits(text, width):
    assert cells(shorten(text, width)) <= width


def test_shortening_counts_wide_characters_twice():
    assert shorten("数据库迁移", 7) == "数据库…"
    assert shorten("two\n  lines", 9) == "two lines"

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tallboy_daemon.text.sentences import split_sentences

WRAPPED = "This line is long enough to have been wrapped by an editor in the\nmiddle of a sentence."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("One. two! Three?", ["One.", "two!", "Three?"]),
        ("Edit main.py, e.g. for v1.2. Run `a. b` now.", ["Edit main.py, e.g. for v1.2.", "Run `a. b` now."]),
        ("## Plan\n- first\n2. second", ["Plan", "first", "second"]),
        ("Before\n```py\ncode. more\n```\nAfter", ["Before", "After"]),
        ("好。行。", ["好。", "行。"]),
        (WRAPPED, [WRAPPED]),
    ],
)
def test_where_sentences_end(text, expected):
    assert [sentence.text for sentence in split_sentences(text)] == expected


@settings(derandomize=True, deadline=None)
@given(st.text("aB .!\n\r`-1。"))
def test_spans_are_verbatim_and_in_order(text):
    done = 0
    for sentence in split_sentences(text):
        assert done <= sentence.start < sentence.end
        assert text[sentence.start : sentence.end] == sentence.text
        done = sentence.end

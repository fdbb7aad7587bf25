import pytest
from hypothesis import given
from hypothesis import strategies as st

from tallboy.matches import excerpt, find_matches


def marked(text, spans):
    return [text[start:end] for start, end in spans]


@pytest.mark.parametrize(
    ("query", "text", "expected"),
    [
        ("user", "call getUserById for users, not abusers", ["User", "users"]),
        ("getuserbyid", "call getUserById", ["getUserById"]),
        ("how did the migrations run", "the migrate step is running", ["migrate", "running"]),
        ("the who", "The Who played", ["The", "Who"]),
        ("main.py", "edit src/main.py", ["main", "py"]),
        ("cafe", "au Café", ["Café"]),
        ("数据", "我们的数据库很大", ["数据"]),
        ("C++ (", "in C++ too", ["C"]),
        ("", "anything", []),
    ],
)
def test_words_are_found_as_the_index_finds_them(query, text, expected):
    assert marked(text, find_matches(query, text)) == expected


def test_exact_keeps_case_and_punctuation():
    assert find_matches("a.B(", "a.b( axB( a.B(", exact=True) == [(10, 14)]


def test_the_excerpt_is_where_most_words_meet():
    text = "index " + "filler " * 100 + "the index\nmigration failed " + "filler " * 100
    line, spans = excerpt("index migration", text, 60)
    assert marked(line, spans) == ["index", "migration"]
    assert line.startswith("…filler") and line.endswith("filler…")


def test_a_match_is_found_at_the_end_of_a_huge_text():
    text = "word " * 200_000 + "Failed\n42"
    assert marked(*excerpt("d\n42", text, 60, exact=True)) == ["d 42"]
    assert marked(*excerpt("failing", text, 60)) == ["Failed"]


@given(st.text(max_size=20), st.text(), st.integers(1, 80), st.booleans())
def test_any_excerpt_is_short_with_its_marks_inside(query, text, length, exact):
    line, spans = excerpt(query, text + query, length, exact=exact)
    assert len(line) <= length + 2
    assert all(0 <= start < end <= len(line) for start, end in spans)

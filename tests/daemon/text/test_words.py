from hypothesis import given
from hypothesis import strategies as st

from tallboy_daemon.text import words


def test_identifiers_are_split_at_their_humps():
    text = "getUserById(HTTPServer, parseURL, URLs, é.utf8Name) Plain UPPER " + "aB" * 40
    assert words.identifier_parts(text) == "get User By Id HTTP Server parse URL utf8 Name"


@given(st.lists(st.text("abAB1_ é索\0")))
def test_a_text_gives_the_same_words_alone_as_among_others(texts):
    assert words.all_indexed(texts) == list(map(words.indexed, texts))

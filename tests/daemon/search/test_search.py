import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tallboy.errors import Unavailable
from tests.support.daemon import eventually

FILLER = " ".join(f"filler{n}" for n in range(400))


def test_code_and_other_scripts_are_found(daemon):
    said = {
        "main.py": "the crash is in src/main.py",
        "foo-bar": "pass --foo-bar to it",
        "C++": "rewrite it in C++ later",
        "user": "call getUserById first",
        "get": "call getUserById first",
        "http": "subclass HTTPServer",
        "索引": "我们昨天重建了数据库索引然后上线",
        "cafe": "meet at the café",
    }
    daemon.say("s", *set(said.values()))
    assert {query: daemon.found(query)[0] for query in said} == said


def test_no_query_is_a_syntax_error(daemon):
    daemon.say("s", "NEAR the end AND (start)", wing="w")
    syntax = st.sampled_from(
        ['"', "*", "(", ")", "-", ":", "^", "+", "{", "\0", " AND ", " NOT ", "NEAR(", "end", "_"]
    )

    @settings(max_examples=150)
    @given(st.lists(syntax | st.text(max_size=4)).map("".join), st.booleans())
    def check(query, exact):
        assert len(daemon.found(query, exact=exact, wing="w")) <= 1

    check()


def test_exact_keeps_case_and_finds_any_substring_once(daemon):
    daemon.say("s", FILLER)
    for start, length in [(3, 5), (750, 100), (690, 120), (600, 1000), (len(FILLER) - 4, 4)]:
        literal = FILLER[start : start + length]
        (text,) = daemon.found(literal, exact=True)
        assert literal in text or (length > 100 and literal[:50] in text)
    assert daemon.found("FILLER1", exact=True) == daemon.found(FILLER[600:1000] + "!", exact=True) == []


def test_filters_apply_before_the_cut(embedding_daemon):
    daemon = embedding_daemon
    daemon.say("loud", *(f"database outage {n}" for n in range(260)), wing="a")
    daemon.say("quiet", "postgres was unreachable all night", wing="a", role="assistant", agent="pi")
    daemon.say("apart", "the sql server went down", wing="b")
    daemon("sync", embeddings=True)
    for filters in ({"role": "assistant"}, {"session": "quiet"}, {"agent": "pi"}):
        assert daemon.found("database outage", **filters) == ["postgres was unreachable all night"]
    assert daemon.found("database outage", wing="b") == ["the sql server went down"]


def test_group_gives_each_session_once(daemon):
    daemon.say("a", "kiln", "kiln glaze", "kiln glaze firing")
    daemon.say("b", "kiln")
    for exact in (False, True):
        hits = daemon("search", query="kiln" if exact else "kiln glaze", group="session", exact=exact)["hits"]
        assert sorted(hit["session"] for hit in hits) == ["a", "b"]


def test_without_a_model_it_searches_by_keyword_and_catches_up_later(unstarted):
    daemon = unstarted.start('[embedding]\nfolder = "~/no-model-here"')
    daemon.say("s", "my puppy chewed the couch", "the invoice is overdue")
    assert daemon("search", query="puppy")["degraded"]
    assert daemon.found("puppy") == ["my puppy chewed the couch"]
    with pytest.raises(Unavailable, match="no-model-here"):
        daemon("sync", embeddings=True)
    assert daemon("status")["pending_embeddings"] == 2

    daemon.restart("")
    eventually(lambda: daemon("status")["pending_embeddings"] == 0)
    found = daemon("search", query="dog destroyed furniture")
    assert (found["degraded"], found["hits"][0]["text"]) == (False, "my puppy chewed the couch")


def test_an_exact_search_goes_on_past_the_recent_items_in_order(unstarted):
    daemon = unstarted.patched(
        "from tallboy_daemon.search import exact; exact.STAGES = ((2, 3), (20, 2))"
    ).start()
    days = [5, 1, 8, 3, 7, 2, 6, 4]
    said = [{"role": "user", "text": f"needle{day}", "time": f"2025-01-0{day}T00:00:00Z"} for day in days]
    daemon("record", session="s", messages=said)
    daemon("record", session="s", messages=said, user="guest")
    assert daemon.found("eedl", exact=True) == [f"needle{day}" for day in range(8, 0, -1)]

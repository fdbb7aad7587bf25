from hypothesis import given
from hypothesis import strategies as st

from tallboy import tokens
from tallboy_daemon.context import blocks
from tallboy_daemon.context.blocks import Entry

texts = st.builds(
    lambda unit, times: unit * times, st.text("a \n語😀=", min_size=1, max_size=5), st.integers(1, 3000)
)
entries = st.builds(Entry, text=texts, facts=st.just(("id",)), label=st.sampled_from(["L1", "L2", None]))


@given(st.lists(entries, max_size=8), st.integers(1, 4000))
def test_a_block_keeps_both_bounds(wanted, max_tokens):
    text = blocks.text(wanted, blocks.fit(wanted, max_tokens))
    assert tokens.estimate(text) <= max_tokens and len(text.encode("utf-16-le")) // 2 <= 9500


def test_long_items_share_what_the_short_ones_leave():
    wanted = [Entry(text="long " * 9000), Entry(text="short and whole"), Entry(text="wide " * 9000)]
    first, short, last = blocks.fit(wanted, 400).values()
    assert short.text == "short and whole"
    assert len(first.text) == len(last.text) > 650 and first.text.endswith("long…")


def test_search_get_and_list_frame_their_items(daemon):
    daemon.say(
        "s", "The relay listens on port 7001.", "Its health check is /ready.", agent="codex", wing="net"
    )
    daemon("remember", text="filler " * 9000 + "the relay restarts nightly " + "filler " * 9000)
    found = daemon("search", query="relay", framed=True)
    drawer = next(hit for hit in found["hits"] if hit["kind"] == "drawer")
    heading = f"== {drawer['id']} | {drawer['time'][:10]} | user | codex session s | wing net"
    assert f"{heading}\nThe relay listens on port 7001.\n" in found["framed"]
    assert "the relay restarts nightly" in found["framed"] and len(found["framed"]) <= 9500

    passage = daemon("get", id=drawer["id"], around=1, framed=True)["framed"]
    assert passage.index("port 7001") < passage.index("/ready")
    assert heading in daemon("list", framed=True)["framed"]
    assert daemon("search", query="relay")["framed"] is None
    assert daemon("search", query="nothing", framed=True)["framed"] == ""

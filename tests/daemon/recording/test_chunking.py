from hypothesis import given
from hypothesis import strategies as st

from tallboy.settings import Chunking
from tallboy_daemon.recording.chunking import cut
from tallboy_daemon.store.tables.messages import joined
from tallboy_daemon.store.tables.texts import fnv1a


@given(st.text(), st.integers(1, 60), st.integers(100, 900), st.integers(0, 400))
def test_any_text_is_rebuilt_exactly_from_its_drawers(seed, repeats, size, more):
    text = "".join(f"{seed}{n}" for n in range(repeats - 1))
    chunking = Chunking(size=size, overlap=min(50 + more, size // 2))
    drawers = cut(text, chunking)
    assert joined(drawers) == text
    assert all(len(drawer) == size for _, drawer in drawers[:-1])
    assert len(drawers) == 1 or chunking.overlap < len(drawers[-1][1]) <= size


def test_fnv1a_matches_the_published_values():
    assert [fnv1a(text) % 2**64 for text in ("", "a", "foobar")] == [
        0xCBF29CE484222325,
        0xAF63DC4C8601EC8C,
        0x85944171F73967E8,
    ]

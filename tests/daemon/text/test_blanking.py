from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from tallboy.settings import MIN_OVERLAP, Chunking
from tallboy.spans import merged
from tallboy_daemon.recording.chunking import cut
from tallboy_daemon.store.erasure import rewriting
from tallboy_daemon.store.tables import messages
from tallboy_daemon.text import blanking
from tallboy_daemon.text.blanking import MARKER, Window

CHUNKING = Chunking(size=120, overlap=55)
spans = st.lists(
    st.tuples(st.integers(0, 699), st.sampled_from([1, 3, 11, 60, 130, 700])), min_size=1, max_size=20
)


@given(st.integers(1, 700), st.lists(spans, min_size=1, max_size=3))
def test_drawers_still_spell_the_message_and_overlap_enough(length, rounds):
    text = "".join(chr(0x4E00 + n) for n in range(length))
    windows = [Window(n, start, start + len(part)) for n, (start, part) in enumerate(cut(text, CHUNKING), 1)]
    for chosen in rounds:
        blanked = merged((at % len(text), min(at % len(text) + size, len(text))) for at, size in chosen)
        rewrite = rewriting.work_out(text, windows, blanked, CHUNKING.size)
        untouched = {
            w.item for w in windows if all(w.end <= start or end <= w.start for start, end in blanked)
        }
        assert untouched.isdisjoint(rewrite.removed)
        assert len(untouched & set(rewrite.changed)) <= 1 + len(blanked)
        text, windows = rewrite.text, [Window(n, w.start, w.end) for n, w in enumerate(rewrite.windows, 1)]
        assert messages.joined((w.start, text[w.start : w.end]) for w in windows) == text
        assert all(0 < w.end - w.start <= CHUNKING.size and w.end <= len(text) for w in windows)
        for left, right in pairwise(windows):
            assert left.start <= right.start <= max(left.end - MIN_OVERLAP, left.start)


@given(st.text("ab", max_size=30), st.text("ab", min_size=1, max_size=4))
def test_no_occurrence_survives_even_where_they_overlap(text, literal):
    found = blanking.occurrences(text, literal)
    covered = {at + n for at in range(len(text)) if text.startswith(literal, at) for n in range(len(literal))}
    assert {at for start, end in found for at in range(start, end)} == covered
    assert literal not in blanking.blank(text, found)


def test_a_marker_is_not_forgotten_again():
    assert blanking.without(f"I forgot {MARKER}", "forgot") == f"I {MARKER} {MARKER}"
    assert blanking.without(f"{MARKER} pin", "] pin") == f"[forgotten{MARKER}"


def test_json_loses_it_in_keys_values_and_numbers():
    value = {"pin 4711": [4711, 12, "is 4711", True, None]}
    assert blanking.without(value, "4711") == {f"pin {MARKER}": [MARKER, 12, f"is {MARKER}", True, None]}

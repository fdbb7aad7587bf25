import json

from hypothesis import given
from hypothesis import strategies as st

from tallboy_daemon.text import surrogates

PARTS = ["\ud83d", "\ude00", "\\", "ud83d", "ude00", "\n", "a", '"']


@given(st.lists(st.sampled_from(PARTS)), st.integers(1, 20))
def test_json_means_the_same_however_it_is_cut_but_for_lone_surrogates(parts, size):
    data = json.dumps("".join(parts)).encode()
    chunks = [data[start : start + size] for start in range(0, len(data), size)]
    assert json.loads(b"".join(surrogates.replaced_in_json(chunks))) == surrogates.storable(json.loads(data))

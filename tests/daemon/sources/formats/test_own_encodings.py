import json

import pytest

from tallboy_daemon.sources.formats.jsonl import GenericJsonl

SAID = ["Jutro załadujemy piec, więc proszę przynieść świeże szkliwo.", "Dobrze, przyniosę też półki."]


@pytest.mark.parametrize("layout", ["§\n§\n", "[§, §]"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1250"])
def test_a_home_made_log_is_read_in_its_own_encoding(tmp_path, layout, encoding):
    for text in SAID:
        layout = layout.replace("§", json.dumps({"role": "user", "content": text}, ensure_ascii=False), 1)
    (path := tmp_path / "talk.jsonl").write_text(layout, encoding)
    batches = GenericJsonl().read(path, None, finished=True)
    assert [m.text for batch in batches for talk in batch.conversations for m in talk.messages] == SAID

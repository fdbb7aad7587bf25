import lzma

import apsw
import pytest

from tests.release import guarded, logs, stores
from tests.support.claude import claude_log, said, session_id
from tests.support.logs import append, jsonl, write_log


@pytest.mark.parametrize("erased_text", [False, True])
def test_pauses_marks_erasures_and_rotated_logs_outlast_an_upgrade(unstarted, home, erased_text):
    unstarted.data.mkdir(mode=0o700)
    (unstarted.data / "tallboy.db").write_bytes(lzma.decompress(guarded.saved(erased_text).read_bytes()))
    db, moved = apsw.Connection(str(unstarted.data / "tallboy.db")), (str(guarded.ROOT / "home"), str(home))
    db.execute("UPDATE logs SET path = replace(path, ?1, ?2), root = replace(root, ?1, ?2)", moved)
    db.execute("UPDATE sources SET path = replace(path, ?1, ?2)", moved)
    db.close()
    guarded.lay_claude_logs(home)
    write_log(home / "chats" / "a.1.jsonl", *guarded.ROTATED)
    current = write_log(home / "chats" / "a.jsonl", *guarded.CURRENT)
    claude_log(home, "below", said("The merger is off.", cwd="/client/contracts"))
    daemon = unstarted.start(guarded.SETTINGS)
    daemon("sync")
    append(current, jsonl({"role": "user", "content": "Thank you."}))
    paused = home / ".pi" / "agent" / "sessions" / "--src-loom--" / "a.jsonl"
    paused.parent.mkdir(parents=True)
    paused.write_bytes(logs.pi().replace(b"2026-04-02", b"2099-04-02"))
    daemon("sync")

    expected = ["Find the leak.", "Thank you.", *(m["content"] for m in guarded.ROTATED + guarded.CURRENT)]
    if erased_text:
        expected += ["My locker is [forgotten]."]
    else:
        expected += ["My locker is heron-7741.", "The leak is at heron-7741."]
    assert sorted(item["text"] for item in daemon.all("list", cwd="/src/kiln")) == sorted(expected)
    assert daemon.found("biopsy", exact=True)
    assert daemon("status")["paused_agents"] == ["pi"]
    assert daemon("verify")["problems"] == []


def test_a_differing_copy_of_a_log_that_had_lost_to_it_changes_nothing_when_read_again(unstarted, home):
    db = apsw.Connection(str(stores.unpack(1, unstarted.data)))
    copy = home / ".claude" / "projects" / "-elsewhere" / f"{session_id('fork')}.jsonl"
    db.execute("UPDATE logs SET path = ? WHERE path LIKE ?", (str(copy), f"%/{copy.name}"))
    db.close()
    glaze = "Try the celadon glaze instead. 青磁"
    write_log(copy, said("Try the tenmoku.", glaze, second=4))
    daemon = unstarted.start()
    daemon("sync")
    assert (daemon.found("celadon", exact=True), daemon.found("tenmoku", exact=True)) == ([glaze], [])

"""`verify` with `absent`."""

import zstandard

from tests.support.remnants import in_files, planted


def test_it_names_the_files_that_hold_a_text_and_keeps_no_trace_of_it(daemon, home):
    short, never = planted("absent", 2)
    long = " ".join(f'"wörd{number}"\n' for number in range(900))  # Longer than a drawer, and than a page.
    daemon.say("s", f"Here is {short}.", f"And {long}")
    copies = [daemon(method, path=str(home / method))["path"] for method in ("backup", "export")]
    packed = daemon.data / "old.zst"
    packed.write_bytes(zstandard.compress(f"{short} {long}".encode() * 3))
    copies = sorted([*copies, str(packed)])

    def found_in(text):
        result = daemon("verify", absent=text)
        assert result["problems"] == []
        return result["found_in"]

    for text in (short, long):
        assert {*copies, str(daemon.data / "tallboy.db")} <= set(found_in(text))
    daemon("forget", session="s")
    assert found_in(short) == found_in(long) == copies
    assert found_in(never) == []
    assert never not in str(daemon("audit"))
    assert in_files(daemon, [never.encode()]) == set()
    assert daemon("verify")["found_in"] is None


def test_it_reads_the_log_of_a_store_that_is_a_link(daemon, home):
    (word,), store = planted("linked", 1), daemon.data / "tallboy.db"
    daemon.stop()
    store.symlink_to(store.rename(home / "elsewhere.db"))
    memory = daemon.start()("remember", text=f"It was {word}.")
    daemon("update", id=memory["id"], text="Only the write-ahead log has the old text.")
    assert f"{home}/elsewhere.db-wal" in daemon("verify", absent=f"was {word}")["found_in"]
    daemon("forget", ids=[memory["id"]])
    assert daemon("verify", absent=f"was {word}")["found_in"] == []

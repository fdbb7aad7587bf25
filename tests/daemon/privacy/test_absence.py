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

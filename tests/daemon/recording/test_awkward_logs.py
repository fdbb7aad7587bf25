"""Each costs at most its own record or file, is reported, and never stops the rest."""

import asyncio
import base64
import os

import apsw
import watchfiles

from tallboy_daemon.recording import watcher
from tests.support.claude import claude_log, said, session_id, tool_result
from tests.support.daemon import KEYWORDS_ONLY
from tests.support.logs import append, jsonl


def test_files_that_cannot_be_read_are_named_and_the_rest_is_recorded(daemon, home):
    folder = claude_log(home, "good", said("still recorded")).parent
    os.mkfifo(folder / "pipe.jsonl")
    (folder / "damaged.jsonl.zst").write_bytes(b"\x28\xb5\x2f\xfd" + b"\xff" * 99)
    (folder / "self.jsonl").symlink_to("self.jsonl")
    (folder / "loop").symlink_to(folder.parent)
    daemon("sync")
    assert daemon.found("recorded") == ["still recorded"]
    (source,) = daemon("status")["sources"]
    named = {os.path.basename(problem.partition(": ")[0]) for problem in source["problems"]}
    assert (source["state"], named) == ("failing", {"pipe.jsonl", "damaged.jsonl.zst", "self.jsonl"})

    for name in named:
        (folder / name).unlink()
    daemon("sync")
    assert daemon("status")["sources"][0]["state"] == "watching"


def test_a_log_that_grows_while_nothing_parses_turns_its_source_red(daemon, home):
    log = claude_log(home, "a", said("understood"))
    daemon("sync")
    for number in range(3):
        append(log, jsonl(said(f"turn {number}") | {"type": "user_v2"}))
        daemon("sync")
    (source,) = daemon("status")["sources"]
    assert (source["state"], source["unparsed"]) == ("failing", 3)
    assert str(log) in source["problems"][0]
    append(log, jsonl(said("understood again")))
    daemon("sync")
    assert daemon("status")["sources"][0]["state"] == "watching"


def test_a_named_folder_that_is_missing_says_so(unstarted):
    daemon = unstarted.start(KEYWORDS_ONLY + '[[recording.sources]]\npath = "~/typo"\nformat = "text"')
    assert [source["state"] for source in daemon("status")["sources"]] == ["missing"]


def test_an_improved_source_reads_its_logs_again_without_doubling(daemon, home):
    first, missed = jsonl(said("first")), jsonl(said("missed", second=1))
    log = claude_log(home, "a")
    padding = jsonl(*({"type": "progress", "data": "x" * 5000} for _ in range(2)))
    log.write_bytes(first + missed.replace(b'"user"', b'"resu"') + padding + jsonl(said("last", second=2)))
    daemon("sync")
    daemon.stop()
    # Stand in for an older version of the source, which did not understand the second line.
    before = log.stat()
    log.write_bytes(log.read_bytes().replace(b'"resu"', b'"user"'))
    os.utime(log, ns=(before.st_atime_ns, before.st_mtime_ns))
    store = apsw.Connection(str(daemon.data / "tallboy.db"))
    store.execute("UPDATE logs SET version = 0")
    store.close()

    daemon.start()("sync")
    assert [m["text"] for m in daemon.all("transcript", session=session_id("a"))] == [
        "first",
        "missed",
        "last",
    ]
    assert daemon("status")["sources"][0]["unparsed"] == 0


def test_the_end_of_a_huge_result_is_found_and_it_reads_back_whole(daemon, home):
    output = "".join(f"line {n} is fine\n" for n in range(60_000)) + "FATAL: ring buffer torn"
    claude_log(home, "a", tool_result(output, "big") | {"toolUseResult": "x" * 50_000_000})
    daemon("sync")
    for exact in (False, True):
        assert daemon.found("FATAL: ring buffer torn", exact=exact)[0].endswith("torn")
    assert [m["text"] for m in daemon.all("transcript", session=session_id("a"))] == [output]


def test_images_nul_bytes_and_lone_surrogates(daemon, home):
    data = base64.b64encode(bytes(range(256)) * 200).decode()
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
    log = claude_log(home, "a", *(said([image], key=f"image{n}") for n in range(100)))
    append(log, b"\0" * 500 + b"\n" + jsonl(said("nul \0 and HALF")).replace(b"HALF", rb"\ud83d"))
    daemon("sync")
    *pictures, last = (m["text"] for m in daemon.all("transcript", session=session_id("a")))
    assert last == "nul \0 and \ufffd"
    assert len(pictures) == 100
    assert all(picture.startswith("[image") and len(picture) < 50 for picture in pictures)


async def test_without_file_events_the_folders_are_scanned(home, monkeypatch):
    def exhausted(*_, **__):  # The kernel's limit is the whole machine's, so it cannot be lowered here.
        raise OSError("OS file watch limit reached")

    monkeypatch.setattr(watchfiles, "watch", exhausted)
    monkeypatch.setattr(watcher, "FALLBACK_SECONDS", 0.01)
    hints = asyncio.Queue()
    watching = watcher.Watcher(lambda: [str(home)], hints.put_nowait, recursive=True)
    task = asyncio.create_task(watching.run())
    assert await asyncio.wait_for(hints.get(), 60) == {str(home)}
    assert "max_user_watches" in watching.problem
    task.cancel()

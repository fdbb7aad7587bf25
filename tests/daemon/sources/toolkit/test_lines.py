import os
import tracemalloc

import pytest
import zstandard

from tallboy_daemon.sources.base import BATCH_BYTES, Unreadable
from tallboy_daemon.sources.formats.jsonl import GenericJsonl
from tallboy_daemon.sources.toolkit import streams
from tests.support.logs import Recording, append, assert_same_in_pieces, jsonl, read_log

SOURCE = GenericJsonl()


def lines(*texts):
    return jsonl(*({"role": "user", "content": text} for text in texts))


def texts(recording):
    return [text for _, text in recording.said]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "café chat.jsonl"


SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \n\n")).encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-le": lambda text: text.encode("utf-16-le"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "nul padding": lambda text: text.replace("\n", "\n" + "\0" * 500, 1).encode(),
    "zstd": lambda text: zstandard.compress(text[:20].encode()) + zstandard.compress(text[20:].encode()),
}


@pytest.mark.parametrize("variant", SAVED_AS)
def test_a_log_saved_another_way_reads_as_the_clean_one(log, variant):
    clean = lines("café “au lait”", "yes", "yes")
    log.write_bytes(clean)
    expected = read_log(SOURCE, log)
    log.write_bytes(SAVED_AS[variant](clean.decode()))
    found = read_log(SOURCE, log)
    assert (found.said, found.keys, found.unparsed) == (expected.said, expected.keys, 0)
    assert len(found.said) == 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_pieces_give_what_the_whole_gives(log, encoding):
    data = lines("one\u2028line", "é" * 3000, "yes") + b"{broken\n" + lines("yes")
    log.write_bytes(data.decode().encode(encoding))
    assert_same_in_pieces(SOURCE, log, times=False)


@pytest.mark.parametrize(
    "bad", [b"{broken", b"[1]", b"7", b'{"role":"user","tool_calls":7}', b'{"a":' + b"[" * 200_000], ids=len
)
def test_a_bad_line_costs_only_itself(log, bad):
    log.write_bytes(lines("before") + bad + b"\n" + lines("after"))
    found = read_log(SOURCE, log)
    assert (texts(found), found.unparsed) == (["before", "after"], 1)


def test_lone_surrogates_nul_and_invalid_bytes_keep_their_message(log):
    log.write_bytes(b'{"role":"user","content":"cut \\ud83d, whole \\ud83d\\ude00, \\u0000 \x00 \x81"}\n')
    assert texts(read_log(SOURCE, log)) == ["cut \ufffd, whole 😀, \0 \0 \ufffd"]


def test_a_half_written_line_waits_even_after_it_was_given_up_on(log):
    data = lines("first", "second")
    log.write_bytes(data[:-9])
    recording = Recording(SOURCE).read(log)
    assert (texts(recording), recording.unparsed) == (["first"], 0)
    assert recording.read(log, finished=True).read(log, finished=True).unparsed == 1
    append(log, data[-9:])
    assert (texts(recording.read(log)), recording.unparsed) == (["first", "second"], 0)


@pytest.mark.parametrize("later", [["new"], ["one", "new"], ["one", "new", "and longer than before"]])
def test_a_truncated_or_rewritten_log_is_read_again(log, later):
    log.write_bytes(lines("one", "two"))
    recording = Recording(SOURCE).read(log)
    log.write_bytes(lines(*later))
    assert texts(recording.read(log)) == list(dict.fromkeys(["one", "two", *later]))


def test_an_edit_far_from_the_end_is_noticed(log):
    log.write_bytes(lines("one", "x" * 9000))
    recording = Recording(SOURCE).read(log)
    log.write_bytes(lines("two", "x" * 9000))
    os.utime(log, (2_000_000_000, 2_000_000_000))
    assert "two" in texts(recording.read(log))


def test_appending_reads_only_the_tail(log):
    log.write_bytes(lines("head", "x" * 9000))
    recording = Recording(SOURCE).read(log)
    with log.open("r+b") as file:
        file.write(b"damage that a second reading of the head would count")
    append(log, lines("tail"))
    assert (texts(recording.read(log))[-1], recording.unparsed, recording.restarts) == ("tail", 0, 0)


def test_a_large_log_comes_in_batches(log):
    log.write_bytes(lines(*(f"{n} " + "x" * 10_000 for n in range(350))))
    sizes = [sum(len(m.text) for m in batch.conversations[0].messages) for batch in SOURCE.read(log, None)]
    assert len(sizes) == 4 and max(sizes) < BATCH_BYTES * 1.1


def test_a_50_mb_line_is_recorded(log):
    log.write_bytes(b'{"id":1,"role":"tool","content":"' + b"x" * 50_000_000 + b'end"}\n')
    assert [len(text) for text in texts(read_log(SOURCE, log))] == [50_000_003]


def test_a_line_past_the_limit_is_skipped_without_being_held(log, monkeypatch):
    monkeypatch.setattr(streams, "MAX_LINE_BYTES", 2 << 20)
    log.write_bytes(lines("before") + b"x" * (30 << 20) + b"\n" + lines("after"))
    tracemalloc.start()
    found = read_log(SOURCE, log)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (texts(found), found.unparsed) == (["before", "after"], 1)
    assert peak < 10 << 20


def test_a_fifo_and_damaged_compression_are_refused(log):
    os.mkfifo(log)
    with pytest.raises(Unreadable, match="regular file"):
        read_log(SOURCE, log)
    log.unlink()
    log.write_bytes(b"\x28\xb5\x2f\xfd" + b"\xff" * 50)
    with pytest.raises(Unreadable, match="zstd"):
        read_log(SOURCE, log)

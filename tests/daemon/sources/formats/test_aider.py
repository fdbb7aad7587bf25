import os

import pytest

from tallboy_daemon.sources.formats.aider import Aider
from tallboy_daemon.sources.registry import detect
from tallboy_daemon.sources.toolkit.content import epoch_ms
from tests.support import invented
from tests.support.logs import Recording, append, assert_same_in_pieces, read_log

HISTORY = """
# aider chat started at 2026-05-01 10:00:00

> Aider v0.80··
> A long notice

that goes on··

#### /ask why café?··

####  why café?··

<thinking-content-1a>
hm
</thinking-content-1a>

#### A heading
> a quotation
>>>>>>> REPLACE

> Applied edit to a.py··

#### /run ls··
> a.py
b.py··

#### /undo··

# aider chat started at 2026-05-02 10:00:00

#### yes··
#### really··

Done.

#### yes··

Done.
""".replace("·", " ")
SAID = [
    ("user", "/ask why café?"), ("thinking", "hm"),
    ("assistant", "#### A heading\n> a quotation\n>>>>>>> REPLACE"),
    ("tool_result", "Applied edit to a.py"), ("user", "/run ls"), ("tool_result", "a.py\nb.py"),
    ("user", "yes\nreally"), ("assistant", "Done."), ("user", "yes"), ("assistant", "Done."),
]  # fmt: skip


@pytest.fixture
def path(tmp_path):
    path = tmp_path / ".aider.chat.history.md"
    path.write_text(HISTORY)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_however_it_is_saved(path, encoding, newline):
    copy = path.with_name("copy.md")
    copy.write_text(HISTORY.rstrip(), encoding, newline=newline)
    recording = read_log(detect(copy), copy)
    assert recording.said == SAID
    assert recording.keys == read_log(Aider(), path).keys


def test_pieces_equal_the_whole(path):
    assert_same_in_pieces(Aider(), path, rounds=40, times=False)


def test_deleting_a_turn_moves_no_key(path):
    before = {message.key: message.text for message in read_log(Aider(), path).messages}
    path.write_text(HISTORY.replace("#### /run ls  \n> a.py\nb.py  \n", ""))
    assert all(before[message.key] == message.text for message in read_log(Aider(), path).messages)


def test_no_header_and_no_trailing_spaces(path):
    path.write_text("#### hi\n\nHello.\n\n> Tokens: 5\n")
    assert read_log(Aider(), path).said == [("user", "hi"), ("assistant", "Hello.")]


def test_a_history_saved_with_lone_carriage_returns_goes_on_with_newlines(path):
    path.write_text(HISTORY, newline="\r")
    recording = Recording(Aider())
    recording.read(path, finished=True)
    for word in ("more", "again"):
        append(path, f"\n#### {word}  \n\nFine.\n".encode())
        recording.read(path)
    later = [("user", "more"), ("assistant", "Fine."), ("user", "again"), ("assistant", "Fine.")]
    assert recording.said == SAID + later


def test_a_carriage_return_within_a_line_is_text(path):
    path.write_bytes(b"#### /run make  \n> 10%\r100%  \n")
    assert read_log(Aider(), path).said[-1] == ("tool_result", "10%\r100%")


def test_what_a_session_gains_bears_the_time_of_the_file(path):
    recording = Recording(Aider())
    recording.read(path)
    assert recording.messages[-1].time == epoch_ms("2026-05-02 10:00:00")
    append(path, b"\n#### later  \n")
    os.utime(path, (1_800_000_000, 1_800_000_000))
    recording.read(path)
    later = recording.messages[-1]
    assert (later.text, later.time) == ("later", 1_800_000_000_000)


INVENTED = [("aider", ".aider.chat.history.md", invented.plain, HISTORY.splitlines())]

import pytest

from tallboy_daemon.sources.base import Unreadable
from tallboy_daemon.sources.registry import detect
from tallboy_daemon.sources.text import PlainText
from tests.support.logs import Recording, append, assert_same_in_pieces, read_log

SOURCE = PlainText()
CHAT = "Notes\n\nUser: yes\nAssistant: Sure.\nOne café\n\nUser: yes\nAssistant: Sure.\nTwo\n"


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "chat.txt"
    path.write_text(CHAT)
    return path


@pytest.mark.parametrize(
    "form",
    [
        "User: {}\nAssistant: {}",
        "\n\nHuman: {}\n\nAI: {}\n",
        "## User\n\n{}\n\n## Assistant\n\n{}\n",
        "**You:** {}\n**Claude**: {}\n",
        "[user] {}\n[assistant] {}\n",
        "[2026-01-01 10:00] USER: {}\n[2026-01-01 10:01] ASSISTANT: {}\n",
        "You said:\n{}\nChatGPT said:\n{}\n",
        "> {}\n{}\n",
    ],
)
def test_turn_markers(log, form):
    answer = "Like so:\n\n```\nUser: root\n> ls\n```\nA: is a drive"
    log.write_text(form.format("How?", answer))
    assert read_log(SOURCE, log).said == [("user", "How?"), ("assistant", answer)]


@pytest.mark.parametrize(
    "text", ["one\ntwo\n\nthree\n", "one\nUser: two\n\nthree\n", "one\n\nagent: two three"]
)
def test_text_outside_turns_is_kept(log, text):
    log.write_text(text)
    words = " ".join(text for _, text in read_log(SOURCE, log).said).split()
    assert [word for word in words if word != "agent:"] == ["one", "two", "three"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_encodings(log, encoding):
    clean = read_log(SOURCE, log)
    log.write_bytes(CHAT.rstrip().replace("\n", "\r\n").encode(encoding))
    found = read_log(detect(log), log)
    assert (found.said, found.keys) == (clean.said, clean.keys)


def test_pieces_give_what_the_whole_gives(log):
    assert_same_in_pieces(SOURCE, log, times=False)


def test_a_growing_message_is_updated(log):
    log.write_text("User: hel")
    recording = Recording(SOURCE).read(log, finished=True)
    for more in ("lo", " there\nand more\n", "Assistant: hi\n"):
        append(log, more.encode())
        recording.read(log, finished=True)
    assert recording.said == [("user", "hello there\nand more"), ("assistant", "hi")]


def test_edits_leave_each_key_with_its_message(log):
    recording = Recording(SOURCE).read(log)
    before = dict(zip(recording.keys, recording.said, strict=True))
    inserted = CHAT.replace("Notes\n", "Notes\nAssistant: Sure.\nZero\n")
    for text in (inserted, inserted.replace("Assistant: Sure.\nOne café\n", ""), inserted):
        log.write_text(text)
        recording.read(log)
        assert recording.said == [*before.values(), ("assistant", "Sure.\nZero")]
    log.write_text(inserted.replace("Two", "Three"))
    assert recording.read(log).said[4:] == [("assistant", "Sure.\nThree"), ("assistant", "Sure.\nZero")]
    assert "Sure" not in recording.cursors[log]


def test_binaries_and_unrelated_json_are_not_transcripts(log):
    log.write_text('{\n  "name": "kiln"\n}\n')
    assert detect(log) is None
    log.write_bytes(bytes(range(256)))
    assert detect(log) is None
    with pytest.raises(Unreadable, match=r"chat\.txt is a binary file"):
        read_log(SOURCE, log)

import pytest

from tallboy_daemon.sources.base import Unreadable
from tallboy_daemon.sources.formats.text import PlainText, split_turns
from tallboy_daemon.sources.registry import detect
from tests.support import invented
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
        ">\xa0{}\n{}\n",
        "##\xa0You\xa0said:\n{}\n##\xa0ChatGPT\xa0said:\n{}\n",
        "[2026-01-01\xa010:00]\xa0User:\xa0{}\n[2026-01-01\xa010:01]\xa0AI:\xa0{}\n",
    ],
)
def test_turn_markers(log, form):
    answer = "Like so:\n\n```\nUser: root\n> ls\n```\nA: is a drive\n[9:05] Agent: started"
    log.write_text(form.format("How?", answer))
    assert read_log(SOURCE, log).said == [("user", "How?"), ("assistant", answer)]


@pytest.mark.parametrize("stamp", ["[10:00]", "[01/02/2026, 9:05:59 PM]", "[13.05.26 10:00]"])
def test_a_stamp_that_is_no_iso_time_hides_no_speaker_and_is_kept(log, stamp):
    log.write_text(f"{stamp} User: How?\n{stamp} Assistant: So.\n")
    found = read_log(SOURCE, log)
    assert found.said == [("user", f"{stamp} How?"), ("assistant", f"{stamp} So.")]
    assert found.messages[0].time == int(log.stat().st_mtime * 1000)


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


def test_a_cursor_holds_no_text(log):
    assert "Sure" not in Recording(SOURCE).read(log).cursors[log]


@pytest.mark.parametrize("later", ["It goes on.", "Again:\n```sh\nls\n```", "Again:\n```\nls\n```"])
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_an_answer_that_breaks_off_in_code_swallows_no_turn(log, later, gap):
    said = [
        ("user", "A loop?"),
        ("assistant", "So:\n```sh\nfor f in"),
        ("user", "More."),
        ("assistant", later),
    ]
    log.write_text(gap.join(f"{role.title()}: {text}" for role, text in said))
    assert read_log(SOURCE, log).said == said


@pytest.mark.parametrize(
    "header",
    ["agent: clerk", "---\nuser: ida\nagent: clerk\n---", "Model: small\nAgent: clerk", "system: linux"],
)
def test_settings_above_a_transcript_are_no_turns(log, header):
    log.write_text(f"{header}\n\nUser: Open?\n\nAssistant: At nine.\n")
    assert read_log(SOURCE, log).said == [("user", header), ("user", "Open?"), ("assistant", "At nine.")]


@pytest.mark.parametrize(
    ("fields", "gap"),
    [("Build: 7\nSystem: BSD\nTool: make", "\n"), ("System: BSD", "\n\n"), ("Page: /\nAgent: curl", "\n")],
)
def test_pasted_fields_stay_in_their_turn(log, fields, gap):
    report = f"It hangs.\n{fields}\nWhy?"
    log.write_text(
        gap.join([f"User: {report}", "Assistant: I will look.", "Tool: 3 files", "Assistant: A lock."])
    )
    assert read_log(SOURCE, log).said == [
        ("user", report),
        ("assistant", "I will look."),
        ("tool_result", "3 files"),
        ("assistant", "A lock."),
    ]


def test_binaries_and_unrelated_json_are_not_transcripts(log):
    log.write_text('{\n  "name": "kiln"\n}\n')
    assert detect(log) is None
    log.write_bytes(bytes(range(256)))
    assert detect(log) is None
    with pytest.raises(Unreadable, match=r"chat\.txt is a binary file"):
        read_log(SOURCE, log)


def test_front_matter_that_names_both_speakers_is_no_dialogue():
    turns = split_turns("---\nuser: odile\nassistant: helper\n---\n\nHuman: Cool yet?\n\nAI: No.\n")
    assert [turn[:2] for turn in turns[1:]] == [("user", "Cool yet?"), ("assistant", "No.")]


INVENTED = [
    ("vibecli-text", ".vibecli/sessions/chat.txt", invented.plain, CHAT.splitlines()),
    ("text", "chat.txt", invented.plain, CHAT.splitlines()),
]

import json
import os
import threading
import zipfile

import pytest

from tallboy import Client
from tallboy.errors import InvalidParams, NotFound
from tallboy.methods.transfer import Import
from tests.support.claude import claude_log, said, session_id, tool_result
from tests.support.daemon import eventually
from tests.support.logs import jsonl, write_log
from tests.support.transfer import TOKEN, UNWATCHED, added, export, pi_log, texts


@pytest.fixture
def daemon(unstarted):
    return unstarted.start(UNWATCHED)


def chat(name, text):
    return {"uuid": name, "chat_messages": [{"uuid": name, "sender": "human", "text": text, "content": []}]}


def test_a_folder_gives_every_log_once_and_reports_the_rest(daemon, home):
    claude_log(home, "one", said(f"token {TOKEN}"))
    pi_log(home, "from pi")
    (home / "talk.txt").write_text("User: a question\nAssistant: an answer")
    (home / "todo.md").write_text("a note")
    (home / "main.py").write_text("print('source code')")
    with zipfile.ZipFile(home / "data-2026.zip", "w") as archive:
        archive.writestr("conversations.json", json.dumps([chat("c", "from a zip")]))
    os.mkfifo(home / "pipe.jsonl")
    os.symlink(home, home / "loop")
    result = daemon("import", path="~")
    assert added(result) == (4, 5, 0)
    assert texts(daemon)[:4] == ["a question", "an answer", "from a zip", "from pi"]
    assert TOKEN not in texts(daemon)[4]
    assert ["pipe.jsonl" in result["problems"][0], "todo.md" in result["problems"][1]] == [True, True]
    assert added(daemon("import", path=str(home))) == (0, 0, 0)
    assert added(daemon("import", path=".", cwd=str(home), format="text")) == (1, 1, 0)


def test_what_cannot_be_imported_is_refused_by_name(daemon, home):
    files = {"a.png": b"\x89PNG\0\0", "package.json": b'{"name": "x"}', "blank.txt": b" \n"}
    for name, content in files.items():
        (home / name).write_bytes(content)
    (home / "nothing").mkdir()
    os.mkfifo(home / "pipe")
    daemon("backup", path="~/copy.db")
    for name, format, cause in [
        ("a.png", "auto", "is not a log"),
        ("package.json", "auto", "is not a log"),
        ("package.json", "codex", "nothing in it was understood as codex"),
        ("package.json", "dali", "not a database"),
        ("blank.txt", "auto", "is empty"),
        ("missing", "auto", "No such file"),
        ("nothing", "auto", "holds no log"),
        ("pipe", "jsonl", "not a regular file"),
        ("copy.db", "auto", "restored, not imported"),
    ]:
        with pytest.raises(InvalidParams, match=f"{name}.*{cause}"):
            daemon("import", path=f"~/{name}", format=format)


def test_what_precedes_damage_is_kept(daemon, home):
    (home / "cut.json").write_text(json.dumps([chat("a", "whole"), chat("b", "cut off")])[:-20])
    result = daemon("import", path="~/cut.json")
    assert texts(daemon) == ["whole"] and "cut.json: the export is cut short" in result["problems"][0]


def test_it_keeps_to_tombstones_cutoffs_users_and_walls(daemon, home):
    path = str(claude_log(home, "one", said("first") | {"parentUuid": None}, said("second", second=1)))
    assert added(daemon("import", path=path, user="alice", wing="hers")) == (1, 2, 0)
    assert (texts(daemon), texts(daemon, user="alice", wing="hers")) == ([], ["first", "second"])
    daemon("forget", session=session_id("one"), user="alice")
    assert added(daemon("import", path=path, user="alice")) == (0, 0, 0)
    daemon("flush", all=True, user="bob")
    assert added(daemon("import", path=path, user="bob")) == (0, 0, 0)

    daemon("set_wing", path="/src/kiln", private=True)
    result = daemon("import", path=path, cwd="/src/elsewhere")
    assert added(result) == (0, 0, 0) and "private wing" in result["problems"][0]
    with pytest.raises(NotFound):
        daemon("import", path=path, cwd="/src/elsewhere", wing="kiln")
    assert added(daemon("import", path=path, cwd="/src/kiln")) == (1, 2, 0)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them_give_the_same_text(daemon, home, encoding):
    daemon.say("s", "café – naïve", user="alice")
    clean = {
        "log.jsonl": jsonl(said("café – naïve") | {"sessionId": "s"}).decode(),
        "talk.txt": "User: café – naïve\n",
        "chats.json": json.dumps([chat("c", "café – naïve")], ensure_ascii=False, indent=1),
        "ours.jsonl": (home / export(daemon, home, user="alice")).read_text(),
    }
    for name, text in clean.items():
        (home / f"é {name}").write_bytes(text.strip().replace("\n", "\r\n\r\n").encode(encoding))
        assert daemon("import", path=f"~/é {name}", user=name)["unparsed"] == 0
        assert texts(daemon, user=name) == ["café – naïve"], name


def test_status_shows_the_progress_and_a_large_result_reads_back_whole(daemon, home):
    output = "".join(f"line {number} is fine\n" for number in range(55_000)) + "EKILN cracked"
    records = [tool_result(f"{number}\n{output}", f"t{number}") | {"sessionId": "s"} for number in range(3)]
    path = write_log(home / "s.jsonl", *records)
    with Client(timeout=120) as client:
        importing = threading.Thread(target=client.call, args=(Import(path=str(path)),))
        importing.start()
        running = eventually(lambda: [each for each in daemon("status")["running"] if each["progress"]])
        importing.join()
    assert running[0]["method"] == "import" and running[0]["progress"] < 1
    assert daemon("status")["running"] == []
    assert daemon.found("EKILN")[0].endswith("EKILN cracked")
    assert daemon.all("transcript", session="s")[0]["text"] == f"0\n{output}"


def test_blank_lines_colours_and_hard_spaces_change_no_transcript_or_document(daemon, home):
    for number, text in enumerate(
        [
            "\n \nUser: a question\n\t\nAssistant: an answer\n  \n\n",
            "User:\xa0a question\nAssistant:\xa0an answer",
            "\x1b[1;32mUser:\x1b[0m a question\n\x1b[34mAssistant\x1b[0m: an answer\n",
        ]
    ):
        (home / "talk.txt").write_text(text)
        daemon("import", path="~/talk.txt", user=str(number))
        assert texts(daemon, user=str(number)) == ["a question", "an answer"]
        (home / "plan.md").write_text("# Plan" + "\n" * number)
        assert daemon("chunk", path="~/plan.md")["created"] == (number == 0)


def test_a_json_list_of_messages_is_read_unless_it_lies_beside_an_agents_logs(daemon, home):
    pi_log(home, "from pi")
    (home / "checkpoint.json").write_text(json.dumps([{"role": "user", "parts": [{"text": "saved"}]}]))
    result = daemon("import", path="~")
    assert texts(daemon) == ["from pi"] and "checkpoint.json" in result["problems"][0]
    assert added(daemon("import", path="~/checkpoint.json")) == (1, 1, 0)


def test_an_import_says_what_it_left_out_after_a_flush(daemon, home):
    log = claude_log(home, "one", said("long ago"), said("and then", second=1))
    daemon("flush", all=True)
    result = daemon("import", path=str(log))
    assert added(result) == (0, 0, 0) and result["problems"][0].endswith("was left out (2)")


def test_json_that_was_edited_by_hand_is_refused_with_the_place(daemon, home):
    chat = '[\n{"role": "user", "content": "hello"}%s\n]'
    for text, line in ((f"// mine\n{chat % ''}", 1), (f"```json\n{chat % ''}\n```", 1), (chat % " x", 2)):
        (home / "chat.json").write_text(text)
        with pytest.raises(InvalidParams, match=f"valid JSON .*line {line} column"):
            daemon("import", path="~/chat.json")


def test_an_export_that_was_made_one_array_does_not_pass_for_a_list_of_messages(daemon, home):
    daemon.say("s", "hers alone", user="alice")
    lines = (home / export(daemon, home, user="alice")).read_text().splitlines()
    (home / "all.json").write_text(json.dumps(list(map(json.loads, lines)), indent=2, sort_keys=True))
    with pytest.raises(InvalidParams, match="one record on each line"):
        daemon("import", path="~/all.json")

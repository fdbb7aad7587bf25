import json
import signal
import subprocess
import sys

import apsw
import pytest

from tallboy import staging
from tests.support.cli import as_json, run
from tests.support.daemon import eventually


def test_export_goes_to_standard_output_and_leaves_no_copy(daemon, home, monkeypatch):
    monkeypatch.chdir(home)
    daemon.say("s", "worth keeping")
    files = set(daemon.data.iterdir())
    printed = run("export").stdout
    assert "worth keeping" in json.dumps([json.loads(line) for line in printed.splitlines()])
    assert set(daemon.data.iterdir()) == files
    assert as_json("export", "out.jsonl")["path"] == str(home / "out.jsonl")
    assert "out.jsonl" in run("export", "~/out.jsonl", code=1).stderr
    assert run("import", "out.jsonl").stdout == "Nothing new to import.\n"
    assert "~/copy.db" in run("backup", "copy.db").stdout


KILLED_ONCE_WRITTEN = """
import os
from tallboy_cli.commands import transfer
transfer.open = lambda *_: os.kill(os.getpid(), 9)
transfer.export(["-"])
"""


@pytest.mark.parametrize("occasion", ["erasure", "start"])
def test_the_export_of_a_killed_command_is_removed(daemon, occasion):
    daemon.say("s", "worth forgetting")
    assert subprocess.run([sys.executable, "-c", KILLED_ONCE_WRITTEN]).returncode == -signal.SIGKILL
    [copy] = daemon.data.glob("*/export")
    assert "worth forgetting" in copy.read_text()
    with staging.new_folder() as in_use:
        if occasion == "erasure":
            assert daemon("forget", session="s")["remaining"] == []
        else:
            daemon.restart()
            eventually(lambda: not copy.parent.exists())
        assert [str(path) for path in daemon.data.glob("*export*")] == [in_use]


def test_import_says_what_it_added(daemon, home):
    (home / "chat.jsonl").write_text('{"role": "user", "content": "hello there"}\nbroken\n')
    result = run("import", "~/chat.jsonl", "--format", "jsonl", "--wing", "old")
    assert result.stdout == "Imported 1 session and 1 message.\n"
    assert "1 record could not be understood" in result.stderr


def test_verify_exits_0_only_for_a_sound_store(daemon):
    daemon.say("s", "worth keeping")
    assert "sound: 1 message" in run("verify").stdout
    daemon.stop()
    store = apsw.Connection(str(daemon.data / "tallboy.db"))
    store.execute("UPDATE messages SET hash = hash + 1")
    store.close()
    daemon.start()
    assert "not sound" in run("verify", code=1).stderr
    assert as_json("verify", code=1)["ok"] is False


def test_verify_absent_says_how_to_be_rid_of_each_copy(daemon, home):
    daemon.say("s", "The code is heron-7741.")
    run("backup", home / "copy.db")
    typed = "heron-7741\r\n"
    both = run("verify", "--absent", stdin=typed, code=1).stderr
    assert "forget --text" in both and "delete that yourself" in both
    assert "Erased that text from 1 message" in run("forget", "--text", "--yes", stdin=typed).stdout
    left = run("verify", "--absent", stdin=typed, code=1)
    assert left.stdout == f"{home / 'copy.db'}\n"
    assert "forget --text" not in left.stderr and "delete that yourself" in left.stderr
    (home / "copy.db").unlink()
    assert "No file of ours" in run("verify", "--absent", stdin=typed).stdout
    assert "Pipe the text in" in run("verify", "--absent", stdin="", code=1).stderr


def test_export_holds_every_user_unless_it_is_narrowed(daemon):
    daemon.say("s", "the owner's words")
    daemon.say("s", "words of alice", user="alice")
    everything, hers = run("export").stdout, run("export", "--user", "alice").stdout
    assert "the owner's words" in everything and "words of alice" in everything
    assert "the owner's words" not in hers and "words of alice" in hers

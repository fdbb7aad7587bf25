import subprocess

import pytest

from tallboy.errors import InvalidParams
from tallboy_daemon.text.edits import wrote
from tests.support.claude import session_id
from tests.support.cli import as_json, run
from tests.support.work_logs import ClaudeWork

RAMP, SOAK, DOCS = "Ramp the kiln down slowly.", "Add a soak at the peak.", "Describe the firing schedule."
HASH = "1a2b3c4d5e6f" + "0" * 28


def requests(found):
    return [origin["request"] for origin in found["sessions"]]


def test_files_and_commits_lead_to_their_requests(daemon, home):
    first = ClaudeWork("first", branch="ramp").say(RAMP).say("Shall I?", "assistant").say("yes, go ahead")
    first.edit("/src/kiln/ramp.py").say(DOCS).edit("/src/kiln/docs/ramp.py").say("commit and push")
    first.run("git commit -am Ramp", f"[ramp {HASH[:8]}] Ramp").run("git commit", "[ramp 9999999] Other")
    tree = "/src/kiln/.claude/worktrees/soak"
    second = ClaudeWork("second", tree, second=100).say(SOAK).edit(f"{tree}/ramp.py")
    failed = (
        ClaudeWork("failed", second=200).say("Break the ramp.").edit("/src/kiln/ramp.py", error="No match")
    )
    other = ClaudeWork("other", "/src/loom", second=300).say("Ramp the loom.").edit("/src/loom/ramp.py")
    for work in (first, second, failed, other):
        work.write(home)
    daemon("sync")

    found = daemon("blame", path="/src/kiln/ramp.py")
    assert requests(found) == [SOAK, RAMP] and found["sessions"][0]["commits"] == []
    origin = found["sessions"][1]
    assert [origin[key] for key in ("session", "agent", "branch", "commits")] == [
        *(session_id("first"), "claude-code", "ramp", [HASH[:8]])
    ]
    assert daemon("get", id=origin["request_id"])["text"] == RAMP
    for params, expected in [
        ({"path": "ramp.py"}, ["Ramp the loom.", SOAK, DOCS]),
        ({"path": "ramp.py", "wing": "kiln", "limit": 1}, [SOAK]),
        ({"path": "./docs/ramp.py"}, [DOCS]),
        ({"path": "amp.py"}, []),
        ({"path": "ramp.py", "user": "guest"}, []),
        ({"commit": HASH.upper()}, [DOCS]),
        ({"commit": HASH[:7]}, [DOCS]),
        ({"commit": HASH[:7] + "f"}, []),
    ]:
        assert requests(daemon("blame", **params)) == expected, params
    for params in ({}, {"path": "a", "commit": HASH}, {"commit": "1a2b3c"}, {"path": "a", "text": " "}):
        with pytest.raises(InvalidParams):
            daemon("blame", **params)
    daemon("set_wing", wing="kiln", private=True)
    assert requests(daemon("blame", path="ramp.py", cwd="/src/loom")) == ["Ramp the loom."]
    assert requests(daemon("blame", commit=HASH, cwd="/src/loom")) == []


def test_an_aside_or_an_afterthought_is_not_the_request(daemon, home):
    work = ClaudeWork("first").say(RAMP).say("yes, apply that").edit("/src/kiln/ramp.py")
    work.say("can you make meaningful commits?").edit("/src/kiln/ramp.py").edit("/src/kiln/soak.py")
    work.say("Fix the typo.").edit("/src/kiln/ramp.py", "tpyo", "typo").edit("/src/kiln/soak.py").write(home)
    ClaudeWork("second", second=100).say("Rename it.").edit("/src/kiln/cone.py").write(home)
    log = '12:04:07 level=WARN msg="damper stuck" angle=17.5\n' * 3 + "damper jammed"
    work = ClaudeWork("third", second=200).say(RAMP).edit("/src/kiln/damper.py").say(log)
    work.edit("/src/kiln/damper.py").edit("/src/kiln/damper.py").edit("/src/kiln/fan.py").write(home)
    daemon("sync")
    for params, expected in [
        ({"path": "damper.py"}, RAMP),
        ({"path": "fan.py"}, log),
        ({"path": "ramp.py"}, RAMP),
        ({"path": "ramp.py", "text": "typo"}, "Fix the typo."),
        ({"path": "soak.py"}, "Fix the typo."),
        ({"path": "cone.py"}, "Rename it."),
    ]:
        assert requests(daemon("blame", **params)) == [expected], params


def test_a_line_is_traced_by_its_commit_and_else_by_its_text(daemon, home, monkeypatch):
    def git(*words):
        named = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *words]
        return subprocess.run(named, capture_output=True, text=True, check=True).stdout

    (kiln := home / "kiln").mkdir()
    monkeypatch.chdir(kiln)
    (file := kiln / "ramp.py").write_text("rate = 60\nformatted = True\n")
    git("init"), git("add", ".")
    work = ClaudeWork("first", str(kiln)).say(RAMP).edit(str(file), "rate = 90", "rate = 60")
    work.say(DOCS).edit(str(kiln / "README.md")).run("git commit -m Ramp", git("commit", "-m", "Ramp")).write(
        home
    )
    file.write_text("rate = 60\nformatted = True\nsoak = 15\n\nby_hand = 1\n")
    ClaudeWork("second", str(kiln), second=100).say(SOAK).edit(str(file), "x", "soak = 15").write(home)
    third = ClaudeWork("third", str(kiln), second=200).say("Comment on the soak.")
    third.edit(str(file), "soak = 15", "# Minutes\nsoak = 15").write(home)
    daemon("sync")

    assert [requests(as_json("blame", f"ramp.py:{n}")) for n in (1, 2, 3, 5)] == [[RAMP], [DOCS], [SOAK], []]
    assert len(requests(as_json("blame", "ramp.py"))) == 3
    assert f"\n  {DOCS}\n" in run("blame", git("rev-parse", "HEAD").strip()).stdout
    assert "No recorded session" in run("blame", "nonesuch.py").stderr
    for target, cause in {
        "ramp.py:4": "blank",
        "ramp.py:9": "no line 9",
        "x:1": "no file",
        ".": "folder",
    }.items():
        assert cause in run("blame", target, code=1).stderr


@pytest.mark.parametrize(
    ("call", "is_its"),
    [
        ("Write\nfile_path: a.py\ncontent: import os\nsoak = 15\n", True),
        ("edit\nedits[0].oldText: soak = 15\nedits[0].newText: soak = 20", False),
        ("Edit\nold_string: soak = 15\nnew_string: soak = 15\nsoak = 15", True),
        ("apply_patch\n*** Begin Patch\n@@\n-soak = 5\n+soak = 15\n*** End Patch", True),
        ("apply_patch\n*** Begin Patch\n@@\n soak = 15\n+rate = 60\n*** End Patch", False),
        ('exec\ntools.apply_patch("*** Begin Patch\\n@@\\n+soak = 15\\n*** End Patch")', True),
    ],
)
def test_an_edit_wrote_only_what_it_added(call, is_its):
    assert wrote(call, "soak = 15") == is_its

import json
import subprocess

import pytest

from tests.support.daemon import PATIENT_HOOK, TALLBOY

DEPLOYING = "## Deploying\nThe staging cluster is called heron.\n"
BACKUPS = "## Backups\nThey run at midnight.\n"


@pytest.fixture
def notes(home):
    (home / "shop").mkdir()
    (home / "shop" / "CLAUDE.md").write_text(DEPLOYING + BACKUPS)
    return home / "shop" / "CLAUDE.md"


def run(*arguments):
    return subprocess.run([TALLBOY, "index-workspace", *map(str, arguments)], capture_output=True, text=True)


def index(*arguments):
    done = run("--json", *arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["files"]


def memories(daemon):
    return {item["text"]: item for item in daemon.all("list", kind="memory")}


def test_memories_follow_the_file_and_keep_their_ids(daemon, notes):
    assert "2 created; wing shop" in run(notes.parent).stdout
    assert notes.read_text() == DEPLOYING + BACKUPS and list(notes.parent.iterdir()) == [notes]
    heron = memories(daemon)["Deploying\nThe staging cluster is called heron."]
    midnight = memories(daemon)["Backups\nThey run at midnight."]
    assert (heron["source"], heron["wing"]) == (str(notes), "shop")
    assert index(notes.parent)[0]["unchanged"] == 2

    notes.write_text(DEPLOYING.replace("heron", "egret"))
    [outcome] = index(notes.parent)
    assert (outcome["created"], outcome["updated"], outcome["archived"]) == (0, 1, 1)
    assert memories(daemon)["Deploying\nThe staging cluster is called egret."]["id"] == heron["id"]
    assert len(memories(daemon)) == 1

    notes.write_text(BACKUPS)
    index(notes.parent)
    assert [memory["id"] for memory in memories(daemon).values()] == [midnight["id"]]


def test_what_was_archived_redacted_or_forgotten_stays_so(daemon, notes):
    notes.write_text(f"{DEPLOYING}{BACKUPS}## Door\nThe code is <private>4711</private>.\n")
    index(notes)
    daemon("archive", ids=[memories(daemon)["Backups\nThey run at midnight."]["id"]])
    daemon("forget", text="heron")
    before = memories(daemon)
    assert index(notes)[0]["unchanged"] == 3
    assert memories(daemon).keys() == before.keys() and len(before) == 2
    assert "heron" not in "".join(before) and "4711" not in "".join(before)


def test_a_receipt_names_the_backup_that_still_holds_a_forgotten_text(daemon, notes):
    index(notes, "--stub")
    assert f"{notes}.pre-tallboy.bak" in daemon("forget", text="heron")["remaining"]


def test_the_hook_injects_a_file_only_while_it_is_stubbed(daemon, notes):
    def injected(session):
        event = {"hook_event_name": "UserPromptSubmit", "session_id": session, "cwd": str(notes.parent)}
        event["prompt"] = "what is the staging cluster called?"
        return subprocess.check_output([*PATIENT_HOOK, "claude-code"], input=json.dumps(event), text=True)

    index(notes.parent)
    assert "heron" not in injected("1")
    assert index(notes.parent, "--stub")[0]["stubbed"]
    assert "heron" not in notes.read_text() and "heron" in injected("2")
    assert index(notes.parent)[0]["unchanged"] == 2
    assert index(notes.parent, "--restore")[0]["restored"]
    assert notes.read_text() == DEPLOYING + BACKUPS and "heron" not in injected("3")


def test_memories_outlive_an_overwritten_stub_and_a_lost_backup(daemon, notes):
    index(notes, "--stub")
    pointer = notes.read_text()
    notes.write_text("## Backups\nAsk Sam.\n")
    index(notes)
    assert len(memories(daemon)) == 3
    notes.write_text(pointer)
    notes.with_name("CLAUDE.md.pre-tallboy.bak").unlink()
    done = run(notes)
    assert done.returncode == 1 and "backup CLAUDE.md.pre-tallboy.bak is gone" in done.stderr
    assert len(memories(daemon)) == 3


def test_each_kind_of_workspace_has_its_wing(daemon, home):
    workspace = home / ".openclaw" / "workspace"
    for path in (workspace / "MEMORY.md", workspace / "memory" / "monday.md", home / ".claude" / "CLAUDE.md"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(DEPLOYING)
    outcomes = index(workspace, home / ".claude", "--stub")
    assert [(file["wing"], file["stubbed"]) for file in outcomes] == [
        ("openclaw", True),
        ("openclaw", False),
        (None, True),
    ]


def test_links_are_indexed_once_and_never_followed_out_and_a_bad_file_costs_only_itself(daemon, notes, home):
    (home / "diary").write_text("Not for agents.")
    (notes.parent / "AGENTS.md").symlink_to("CLAUDE.md")
    (notes.parent / "USER.md").symlink_to(home / "diary")
    (notes.parent / "MEMORY.md").write_bytes(b"\x89PNG")
    done = run(notes.parent, "--stub", "--wing", "store")
    assert done.returncode == 1 and "MEMORY.md is a binary file" in done.stderr and "leads out" in done.stderr
    assert [memory["wing"] for memory in memories(daemon).values()] == ["store", "store"]
    assert (notes.parent / "AGENTS.md").is_symlink() and (home / "diary").read_text() == "Not for agents."


def test_a_folder_without_notes_says_what_was_looked_for(home):
    done = run(home)
    assert done.returncode == 1 and "has none of MEMORY.md" in done.stderr

import json

import pytest

from tests.support.cli import as_json, run


@pytest.fixture
def project(home, monkeypatch):
    folder = home / "my café"
    (folder / ".git").mkdir(parents=True)
    (folder / "docs").mkdir()
    monkeypatch.chdir(folder / "docs")
    return folder


def test_chunk_takes_files_text_and_standard_input_into_the_wing_here(daemon, project):
    (project / "docs" / "note.md").write_text("the pump failed")
    first = as_json("chunk", "note.md")
    assert (first["created"], first["wing"], first["source"]) == (1, "my café", str(project / "docs/note.md"))
    assert "0 drawers created, 1 exact duplicate" in run("chunk", "~/my café/docs/note.md").stdout
    assert as_json("chunk", "--text", "a valve", "--wing", "plant")["wing"] == "plant"
    run("chunk", "--source", "piped", stdin="crème\r\nbrûlée".encode("utf-16"))
    assert [item["text"] for item in as_json("list", "--source", "piped")["items"]] == ["crème\nbrûlée"]
    assert [item["text"] for item in as_json("list", "--source", "note.md")["items"]] == ["the pump failed"]
    assert len(as_json("list", "--wing", ".")["items"]) == 2


def test_a_folder_is_chunked_without_its_clutter_and_says_so(daemon, project):
    files = {
        "a.md": b"alpha",
        "docs/b.md": b"beta",
        ".env": b"x",
        "node_modules/c.js": b"x",
        "d.png": b"\x89PNG",
    }
    for name, content in (files | {"empty.txt": b"\n"}).items():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_bytes(content)
    (project / "loop").symlink_to(project)
    result = run("chunk", project, "--json")
    assert [json.loads(line)["created"] for line in result.stdout.splitlines()] == [1, 1]
    assert {item["text"] for item in daemon.all("list")} == {"alpha", "beta"}
    assert all(
        name in result.stderr for name in (".env", ".git", "node_modules", "d.png", "empty.txt", "loop")
    )


def test_bad_input_is_named_and_stores_nothing(daemon, project):
    (project / "docs" / "good.md").write_text("fine")
    (project / "docs" / "blob").write_bytes(b"\x7fELF" + bytes(200))
    assert "missing.md does not exist" in run("chunk", "good.md", "missing.md", code=1).stderr
    assert "blob: it is binary" in run("chunk", "good.md", "blob", code=1).stderr
    assert "'attic'" in run("chunk", "good.md", "--room", "attic", code=2).stderr
    assert "not both" in run("chunk", "good.md", "--text", "x", code=2).stderr
    assert "empty" in run("chunk", stdin="", code=1).stderr
    assert "missing" in run("remember", " ", code=2).stderr
    assert "--metadata" in run("remember", "x", "--metadata", "[1]", code=2).stderr
    assert "line 2" in run("record", "s", stdin='{"role": "user", "text": "a"}\nnope', code=1).stderr
    assert "--weight" in run("tunnel", "a", "b", "--weight", 7, code=2).stderr
    assert daemon.all("list") == []


def test_memories_are_stored_edited_superseded_and_archived(daemon, project):
    old = as_json("remember", "deploy", "on", "Fridays", "--tag", "ops", "--metadata", '{"n": 1}')
    assert (old["text"], old["wing"], old["tags"], old["metadata"]) == (
        "deploy on Fridays",
        "my café",
        ["ops"],
        {"n": 1},
    )
    new = as_json("remember", "--supersedes", old["id"], "--no-wing", stdin="deploy on Mondays\n")
    assert (new["text"], new["wing"]) == ("deploy on Mondays", None)
    assert f"[superseded by {new['id']}]" in run("search", "deploy").stdout
    assert as_json("update", old["id"], "--pin")["tags"] == ["ops"]
    assert as_json("update", old["id"], "--no-tags")["pinned"] is True
    assert "Mondays" in run("context", "when do we deploy").stdout
    run("archive", new["id"])
    assert "[archived]" in run("list", "--archived").stdout
    assert as_json("restore", new["id"]) == {"changed": 1}
    run("identity", "I keep bees.")
    assert run("identity").stdout == "I keep bees.\n"


def test_record_takes_words_or_json_lines(daemon, project):
    lines = '{"role": "assistant", "text": "pong", "id": "1"}\n\n' * 2
    run("record", "s", "ping")
    assert run("record", "s", stdin=lines).stdout == "Recorded 1 message, and skipped 1.\n"
    assert [message["role"] for message in daemon.all("transcript", session="s")] == ["user", "assistant"]


def test_a_person_sees_private_wings_from_anywhere(daemon, project):
    daemon("remember", text="the diary's secret", wing="diary")
    run("remember", "a note here")
    run("set_wing", "diary", "--private")
    assert "[private]" in run("wings").stdout
    assert "secret" in run("search", "secret").stdout
    assert "secret" in run("context", "--wing", "diary").stdout
    run("rename-wing", ".", "cafe")
    assert as_json("merge-wings", "diary", ".")["memories"] == 2


def test_a_hit_through_a_tunnel_says_so(daemon):
    a, b = (daemon("remember", text=text, wing=text)["id"] for text in ("pumps", "valves"))
    tunnel = as_json("tunnel", a, b)["id"]
    assert f"[via {tunnel}]" in run("search", "pumps", "--wing", "pumps").stdout
    assert run("tunnels").stdout.splitlines()[1].split()[:2] == [tunnel, "0.80"]
    run("untunnel", tunnel)
    assert "No tunnels" in run("tunnels").stderr


def test_a_pause_that_holds_nothing_back_or_goes_on_is_pointed_out(daemon):
    daemon.say("s", "hello", agent="mine")
    for command in ("pause", "resume"):
        assert "No agent is known as potter" in run(command, "--agent", "potter", code=2).stderr
    assert run("pause", "--agent", "claude-code").stderr == run("pause", "--agent", "mine").stderr == ""
    run("pause")
    assert "All recording is still paused" in run("resume", "--agent", "claude-code").stderr
    assert "`tallboy resume --agent mine`" in run("resume").stderr


def test_a_context_says_when_its_wing_does_not_exist(daemon, home, monkeypatch):
    daemon.say("s", "We deploy on Mondays", wing="shop")
    monkeypatch.chdir(home)
    assert "This folder has no wing yet" in run("context", "when do we deploy").stderr
    assert "wing" not in run("context", "when do we deploy", "--wing", "shop").stderr


def test_what_is_no_number_or_no_text_is_named():
    assert "'--weight': nan is not a number" in run("tunnel", "a", "b", "--weight", "nan", code=2).stderr
    assert "'--text': it is empty" in run("chunk", "--text", "", code=2).stderr

"""Private and excluded folders cover what is below them, and clones of one remote are one wing."""

import pytest

from tallboy.errors import InvalidParams
from tallboy_daemon.runtime import projects, remotes
from tests.support.claude import claude_log, said
from tests.support.daemon import KEYWORDS_ONLY
from tests.support.git import clone
from tests.support.logs import write_log
from tests.support.remnants import in_files

REMOTE = "forge.example/pots/kiln"


def texts(daemon, cwd=None):
    daemon("sync")
    return {item["text"] for item in daemon.all("list", cwd=cwd and str(cwd))}


def say(daemon, text, cwd):
    return daemon.say(text, text, cwd=str(cwd))["recorded"]


def codex_log(home, name, cwd, address):
    header = {"id": name, "cwd": str(cwd), "git": {"repository_url": address}}
    message = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": name}]}
    write_log(
        home / ".codex" / "sessions" / f"rollout-{name}.jsonl",
        {"type": "session_meta", "payload": header},
        {"type": "response_item", "payload": message},
    )


def test_a_private_folder_covers_what_is_below_it_until_it_is_public_again(daemon, home):
    diary, beside = home / "notes" / "diary", home / "notes" / "diary-tools"
    say(daemon, "earlier", clone(diary / "app"))
    daemon("set_wing", path=str(diary), private=True)
    say(daemon, "later", diary / "june")
    clone(home / "notes")
    say(daemon, "after git init", diary)
    say(daemon, "beside", beside)
    assert texts(daemon, beside) == {"beside"}
    everything = {"earlier", "later", "after git init", "beside"}
    assert texts(daemon, diary) == everything
    with pytest.raises(InvalidParams, match="diary, which is private"):
        daemon("set_wing", wing="app", private=False)
    daemon("set_wing", wing="june", private=True)
    assert texts(daemon, diary / "app") == everything - {"later"}
    daemon("set_wing", wing="diary", private=False)
    assert texts(daemon, beside) == everything - {"later"}


def test_an_excluded_folder_covers_what_is_below_it_but_the_home_folder_does_not(daemon, home):
    say(daemon, "at home", home)
    for folder in (home, home / "work" / "client"):
        daemon("set_wing", path=str(folder), excluded=True)
    clone(home / "work")
    below = [home, home / "work/client", home / "work/client/a/b", clone(home / "work/client/app")]
    assert [say(daemon, f"s{n}", folder) for n, folder in enumerate(below)] == [0] * 4
    assert say(daemon, "beside", home / "work/clientele") == 1


def test_naming_a_wing_for_a_source_or_an_import_lifts_no_mark(unstarted, home):
    source = '[[recording.sources]]\npath = "~/.claude"\nformat = "claude-code"\nwing = "old"\n'
    daemon = unstarted.start(KEYWORDS_ONLY + source)
    daemon("set_wing", path="/diary", private=True)
    daemon("set_wing", path="/client", excluded=True)
    for name in ("diary", "client", "kiln"):
        claude_log(home, name, said(name, cwd=f"/{name}/below"))
    assert (texts(daemon), texts(daemon, "/elsewhere")) == ({"diary", "kiln"}, {"kiln"})
    daemon("export", path=str(home / "all.jsonl"))
    daemon("import", path=str(home / "all.jsonl"), wing="laptop", user="al")
    assert {item["text"]: item["wing"] for item in daemon.all("list", user="al")} == {
        "diary": "below",
        "kiln": "laptop",
    }
    assert [item["text"] for item in daemon.all("list", user="al", cwd="/elsewhere")] == ["kiln"]


def test_clones_and_deleted_worktrees_share_a_wing_without_credentials(daemon, home):
    codex_log(
        home, "gone", home / ".codex/worktrees/1/quiet-otter", "https://al:zqword@forge.example/pots/kiln.git"
    )
    daemon("sync")
    first = clone(home / "a" / "first", "git@forge.example:pots/kiln.git")
    second = clone(home / "b" / "second", "ssh://git@Forge.example:2222/Pots/kiln/")
    for folder in (first, second / "src", home / "a/first.worktrees/fix", home / "a/first-worktrees/x/src"):
        say(daemon, str(folder), folder)
    say(daemon, "fork", clone(home / "c" / "kiln", "https://forge.example/al/kiln"))
    found = {wing["name"]: (wing["remote"], wing["sessions"]) for wing in daemon.all("wings")}
    assert found == {"kiln": (REMOTE, 5), "c/kiln": ("forge.example/al/kiln", 1)}
    daemon("export", path=str(home / "all.jsonl"))
    daemon("import", path=str(home / "all.jsonl"), user="al")
    assert daemon.all("wings", user="al", wing="kiln")[0]["remote"] == REMOTE
    assert not in_files(daemon, [b"zqword"])
    for user in (None, "al"):
        daemon("flush", all=True, user=user)
    assert not in_files(daemon, [REMOTE.encode()])


def test_a_shared_remote_opens_no_wall(daemon, home):
    address = f"https://{REMOTE}"
    public, secret, below = (clone(home / name, address) for name in ("public", "secret", "vault/below"))
    say(daemon, "public", public)
    for folder in (secret, home / "vault"):
        daemon("set_wing", path=str(folder), private=True)
    say(daemon, "secret", secret)
    say(daemon, "below", below)
    codex_log(home, "gone", "/gone/worktree", address)
    assert texts(daemon, public) == {"public"}
    daemon("set_wing", path=str(clone(home / "client", "https://forge.example/their/app")), excluded=True)
    codex_log(home, "theirs", "/gone/other", "https://forge.example/their/app")
    assert "theirs" not in texts(daemon)


def test_a_new_clone_of_a_private_project_is_private_and_apart(daemon, home):
    first, second = (clone(home / name, f"https://{REMOTE}") for name in ("first", "second"))
    daemon("set_wing", path=str(first), private=True)
    say(daemon, "first", first)
    say(daemon, "second", second)
    assert [texts(daemon, cwd) for cwd in (second, "/elsewhere")] == [{"second"}, set()]


@pytest.mark.parametrize(
    ("address", "remote"),
    [
        ("https://al:p@ss/w?rd@forge.example:8443/pots/kiln.git?token=x", REMOTE),
        ("forge.example:pots/kiln.git", REMOTE),
        ("git://forge.example/pots/tools/kiln", "forge.example/pots/tools/kiln"),
        *(
            (local, None)
            for local in ("/srv/kiln.git", "../kiln", "srv/kiln", "file://srv/kiln", r"C:\kiln", "", 7)
        ),
    ],
)
def test_a_remote_is_host_and_path(address, remote):
    assert remotes.normalised(address) == remote


def test_case_counts_in_a_path_only_where_the_system_minds_it(monkeypatch):
    assert projects.is_within("D:/Clients/a", "D:/clients")
    for ignores in (False, True):
        monkeypatch.setattr(projects, "IGNORES_CASE", ignores)
        assert projects.is_within("/u/Cafe\u0301/a", "/u/caf\u00e9") is ignores

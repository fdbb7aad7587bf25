import shutil

import pytest

from tallboy.errors import InvalidParams, NotFound
from tests.support.daemon import KEYWORDS_ONLY


def wing_of(daemon, cwd):
    return daemon("remember", text="x", cwd=str(cwd))["wing"]


def test_a_repository_is_one_wing_with_its_subfolders_and_worktrees(daemon, home):
    repository, worktree = home / "code" / "shop", home / "elsewhere" / "hotfix"
    (repository / ".git").mkdir(parents=True)
    worktree.mkdir(parents=True)
    (worktree / ".git").write_text(f"gitdir: {repository}/.git/worktrees/hotfix\n")
    assert {wing_of(daemon, cwd) for cwd in (repository / "src" / "api", repository, worktree)} == {"shop"}
    shutil.rmtree(repository)
    shutil.rmtree(worktree)
    assert {wing_of(daemon, cwd) for cwd in (repository / "docs", worktree)} == {"shop"}


def test_folders_that_are_gone_or_from_windows(daemon):
    assert (
        wing_of(daemon, r"D:\prompt\.claude\worktrees\brave-otter")
        == wing_of(daemon, "d:/prompt/")
        == "prompt"
    )
    assert [wing_of(daemon, cwd) for cwd in ("/gone/a/cli", "/gone/b/cli", "/gone/a/cli")] == [
        "cli",
        "b/cli",
        "cli",
    ]


def test_a_rename_leaves_an_alias(daemon):
    wing_of(daemon, "/gone/shop")
    daemon.say("s", "taken", wing="other")
    assert daemon("rename_wing", wing="shop", name="store")["aliases"] == ["shop"]
    assert wing_of(daemon, "/gone/shop") == "store"
    assert [item["wing"] for item in daemon.all("list", wing="shop")] == ["store", "store"]
    with pytest.raises(InvalidParams, match="merge"):
        daemon("rename_wing", wing="store", name="other")
    with pytest.raises(NotFound):
        daemon("rename_wing", wing="store", name="mine", user="stranger")


def test_a_merge_moves_everything_and_keeps_it_searchable(embedding_daemon):
    daemon = embedding_daemon
    daemon.say("a", "the cat sleeps on the sofa", "same", cwd="/gone/old")
    daemon.say("b", "same", wing="new")
    daemon("sync", embeddings=True)
    merged = daemon("merge_wings", wing="old", into="new")
    assert (merged["drawers"], merged["sessions"], merged["aliases"]) == (3, 2, ["old"])
    for query in ("sofa", "napping kitten"):
        assert daemon.found(query, wing="new")[0] == "the cat sleeps on the sofa"
    assert [wing["name"] for wing in daemon.all("wings", limit=1)] == ["new"]
    assert daemon("stats")["exact_duplicates"] == 1
    assert wing_of(daemon, "/gone/old") == "new"


def test_an_excluded_project_is_not_recorded(daemon):
    daemon("set_wing", path="/gone/diary", excluded=True)
    assert daemon.say("s", "dear diary", cwd="/gone/diary") == {"recorded": 0, "skipped": 1}
    daemon("set_wing", wing="diary", excluded=False)
    assert daemon.say("s", "dear diary", cwd="/gone/diary")["recorded"] == 1


def test_a_blank_name_is_no_wing(daemon):
    with pytest.raises(InvalidParams, match="blank"):
        daemon.say("s", "hello", wing=" ")
    assert daemon.all("wings") == []


def test_an_excluded_folder_may_be_relative_to_the_home_folder(unstarted, home):
    daemon = unstarted.start(KEYWORDS_ONLY + '[recording]\nexclude = ["src/client"]\n')
    assert daemon.say("a", "theirs", cwd=str(home / "src" / "client" / "app"))["recorded"] == 0
    assert daemon.say("b", "ours", cwd=str(home / "src" / "clientele"))["recorded"] == 1

import os
import stat

import pytest
from markdown_it import MarkdownIt

from tallboy.errors import Forbidden, InvalidParams, NotFound
from tallboy_daemon.store.exchange.pages import PAGE_ROWS
from tests.support.claude import session_id
from tests.support.transfer import added, empty, export, fill, lines_of, texts, view


def test_everything_comes_back_in_an_empty_store_with_the_same_ids(daemon, home):
    fill(daemon, home)
    daemon.say("many", *(f"line {number}" for number in range(PAGE_ROWS + 5)))
    before = view(daemon), view(daemon, user="alice")
    assert all(before[0].values()) and before[0]["tunnels"][0]["id"] == "t2"
    path = export(daemon, home, all_users=True)
    empty(daemon)
    assert daemon("import", path=path)["problems"] == []
    assert (view(daemon), view(daemon, user="alice")) == before
    assert daemon("verify")["problems"] == []
    again = export(daemon, home, "again.jsonl", all_users=True)
    assert sorted(lines_of(again)[1:], key=str) == sorted(lines_of(path)[1:], key=str)

    assert added(daemon("import", path=path)) == (0, 0, 0)
    daemon.restart(daemon.config.replace("auto_record = false", ""))("sync")
    assert (view(daemon), view(daemon, user="alice")) == before
    assert texts(daemon, wing="kiln") == texts(daemon, wing="pottery") != []


def test_a_part_holds_only_that_part(daemon, home):
    fill(daemon, home)
    fork = session_id("fork")
    transcript = daemon.all("transcript", session=fork)
    of_fork = export(daemon, home, "fork", session=fork)
    of_parent = export(daemon, home, "parent", session=session_id("parent"))
    of_loom = export(daemon, home, "loom", wing="loom")
    assert "alice" not in (home / "parent").read_text() and "cone ten" not in (home / "parent").read_text()
    assert "cone" not in (home / "loom").read_text() and "potter" not in (home / "loom").read_text()
    assert {line["user"] for line in lines_of(export(daemon, home, "hers", user="alice"))[:-1]} == {"alice"}
    export(daemon, home, "elsewhere", cwd="/src/kiln")
    assert "weft" not in (home / "elsewhere").read_text() and "loom" not in (home / "elsewhere").read_text()
    for refused, error in [
        ({"wing": "loom", "cwd": "/src/kiln"}, NotFound),
        ({"session": "hers"}, NotFound),
        ({"all_users": True, "user": "alice"}, Forbidden),
    ]:
        with pytest.raises(error):
            export(daemon, home, "refused", **refused)
    assert not (home / "refused").exists()

    empty(daemon)
    daemon("import", path=of_fork)
    assert [session["id"] for session in daemon.all("sessions")] == [fork]
    assert daemon.all("transcript", session=fork) == transcript
    assert added(daemon("import", path=of_parent))[:2] == (1, 1)
    assert daemon("get", id=f"{transcript[0]['id']}.0")["session"] == session_id("parent")
    daemon("import", path=of_loom)
    assert daemon.found("weft") and not daemon.found("weft", cwd="/src/kiln")
    assert daemon("verify")["ok"]


@pytest.mark.parametrize("method", ["export", "backup"])
def test_a_copy_is_private_new_and_named_in_receipts(daemon, home, method):
    daemon.say("s", "keep this", "and this")
    daemon.say("s", "hers", user="alice")
    path = home / "my copy é"
    result = daemon(method, path="~/my copy é")
    assert (result["path"], result["bytes"]) == (str(path), path.stat().st_size)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    written = path.read_bytes()
    os.symlink(home / "target", home / "link")
    for taken, cause in [(path, "exists"), (home / "link", "exists"), (home / "no" / "x", "No such file")]:
        with pytest.raises(InvalidParams, match=cause):
            daemon(method, path=str(taken))
    assert path.read_bytes() == written and sorted(os.listdir(home)) == ["link", "my copy é"]

    assert daemon("forget", text="keep")["remaining"] == [str(path)]
    hers = daemon("forget", text="hers", user="alice")["remaining"]
    assert hers == ([str(path)] if method == "backup" else [])
    path.unlink()
    assert daemon("forget", text="and this")["remaining"] == []


def test_markdown_shows_everything_in_order_and_none_of_it_as_markup(daemon, home):
    awkward = "```\n# not a heading\n![x](https://example.invalid/x.png) <script>"
    daemon.say("a `b` <i>", "first", awkward, wing="<b>")
    daemon("chunk", text="a document", source="*plan*.md")
    daemon("remember", text="a note", summary="two\n# lines")
    export(daemon, home, "out.md", format="markdown")
    blocks = MarkdownIt().parse((home / "out.md").read_text())
    assert [b.content for b in blocks if b.type == "fence"] == [
        "first\n",
        f"{awkward}\n",
        "a document\n",
        "a note\n",
    ]
    assert {inline.type for block in blocks for inline in block.children or ()} == {"text", "code_inline"}
    assert [block.tag for block in blocks if block.type == "heading_open"].count("h1") == 1

import time

import pytest

from tallboy.errors import InvalidParams, NotFound
from tests.support.daemon import KEYWORDS_ONLY
from tests.support.remnants import in_files
from tests.support.work_logs import ClaudeWork


def queries(daemon, **params):
    return [entry["query"] for entry in daemon.all("audit", method="search", **params)][::-1]


def test_an_entry_says_who_was_told_what(daemon):
    daemon.say("s", "The kiln cools overnight before the glaze firing.", cwd="/src/kiln")
    served = daemon(
        "context", query="When does the\nkiln cool?", cwd="/src/kiln", session="t", client="hook"
    )["ids"]
    (entry,) = daemon.all("audit", session="t")
    assert served and entry.pop("duration_ms") > 0 and entry.pop("id")
    assert daemon.all("audit", since=(moment := entry.pop("time")), until=moment, method="context")
    assert daemon.all("audit", until="2020-01-01") == daemon.all("audit", since="2199-01-01") == []
    who = {"method": "context", "client": "hook", "user": "default", "wing": "kiln", "session": "t"}
    assert entry == who | {"query": "When does the kiln cool?", "ids": served, "error": None}


def test_it_names_the_steps_of_a_fix_and_the_request_behind_a_file(daemon, home):
    error = "KeyError: 'cone_six'"
    work = ClaudeWork("a").say("Add cone six to the table.").run("pytest", error, 1)
    work.edit("/src/kiln/cones.py").run("pytest", "3 passed").write(home)
    daemon("sync")
    (fix,) = daemon("fix", error=error)["fixes"]
    (origin,) = daemon("blame", path="cones.py")["sessions"]
    served = {entry["method"]: entry["ids"] for entry in daemon.all("audit")}
    assert served["fix"] == [step["id"] for step in (fix["failed"], *fix["between"], fix["passed"])]
    assert served["blame"] == [origin["request_id"]]


def test_it_holds_no_content_and_no_errors_text(daemon):
    id = daemon("remember", text="zqcontent")["id"]
    daemon("archive", ids=[id])
    with pytest.raises(NotFound):
        daemon("forget", ids=["zqmistyped"])
    with pytest.raises(InvalidParams):
        daemon("forget", text="zqcontent", before="zqcontent")
    with pytest.raises(InvalidParams):
        daemon("search", query="zqcontent", limit="zqcontent", client="script")
    entries = daemon.all("audit")
    assert [(entry["method"], entry["ids"], entry["error"]) for entry in entries] == [
        ("search", [], "invalid parameters"),
        ("forget", [], "invalid parameters"),
        ("forget", [], "not found"),
        ("archive", [id], None),
        ("remember", [id], None),
    ]
    assert entries[0]["client"] == "script" and "zq" not in str(entries)


def test_polling_and_previews_are_left_out(daemon):
    daemon("status")
    daemon("search", query="x", preview=True)
    daemon("flush", all=True, dry_run=True)
    for method in ("stats", "list", "audit", "identity", "pause"):
        daemon(method, client="dashboard")
    assert [entry["method"] for entry in daemon.all("audit")] == ["pause"]


def test_it_is_capped_paged_shortened_and_survives_a_stop(unstarted):
    daemon = unstarted.start(KEYWORDS_ONLY + "[audit]\nmax_entries = 5\n")
    for number in range(8):
        daemon("search", query=f"{number} {'word ' * 100}")
    found = queries(daemon.restart(), limit=2, client="dashboard")
    assert [query[0] for query in found] == list("34567")
    assert all(len(query) <= 200 and query.endswith("word…") for query in found)


def test_only_the_queries_about_what_is_erased_go(daemon):
    daemon.say("s", "the zqkiln is hot")
    daemon.say("t", "the glaze is blue and hot")
    daemon("search", query="hot")
    daemon("search", query="anything", session="s")
    daemon("search", query="zqkiln", wing="nowhere")
    daemon("search", query="the glaze", session="t")
    daemon("forget", session="s")
    daemon("search", query="is ZQKILN gone?")
    daemon("search", query="hot")
    assert queries(daemon) == [None, None, None, "the glaze", None, "hot"]
    assert in_files(daemon, [b"zqkiln", b"ZQKILN"]) == set()


def test_forgetting_the_past_takes_its_queries(daemon):
    daemon("search", query="early")
    time.sleep(0.002)  # Times are whole milliseconds.
    daemon("search", query="late")
    before = daemon.all("audit")[0]["time"]
    assert daemon("forget", before=before)["others"] == 1
    assert queries(daemon) == [None, "late"]


def test_prompts_of_an_excluded_project_or_a_paused_agent_are_not_kept(unstarted):
    daemon = unstarted.start(KEYWORDS_ONLY + '[recording]\nexclude = ["/src/client"]\n')
    daemon("set_wing", path="/src/diary", excluded=True)
    for cwd in ("/src/client/api", "/src/diary", "/src/open"):
        daemon("search", query=cwd, cwd=cwd)
    daemon("pause", agent="codex")
    for client in ("hook:codex", "hook:pi"):
        daemon("search", query=client, client=client)
    assert queries(daemon) == [None, None, "/src/open", None, "hook:pi"]


def test_entries_stay_hidden_when_their_wing_is_merged_into_a_private_one(daemon):
    for wing in ("draft", "vault"):
        daemon.say(wing, f"{wing} text", wing=wing)
    daemon("search", query="draft")
    daemon("set_wing", wing="vault", private=True)
    assert queries(daemon, cwd="/src/open") == ["draft"]
    daemon("merge_wings", wing="draft", into="vault")
    assert queries(daemon, cwd="/src/open") == [] and queries(daemon) == ["draft"]

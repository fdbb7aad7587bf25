"""Handoffs, and the summaries and digests that are made of the same parts."""

import pytest

from tallboy import framing
from tallboy.errors import InvalidParams, NotFound
from tallboy_daemon.store.access.activity import Run
from tallboy_daemon.work import extracts, results
from tests.support.claude import session_id
from tests.support.cli import as_json, run
from tests.support.work_logs import ClaudeWork

GOAL = "Make the kiln controller ramp down gradually after a firing."
RULE = "No, don't touch the thermocouple driver."
REPORT = "The ramp is in place for glaze firings. Bisque firings still overshoot the target."
ERROR = "AssertionError: bisque overshoots by 40 degrees"
MAY = {"since": "2026-04-28", "until": "2026-05-03"}


def firing(name="firing", second=0, cwd="/src/kiln"):
    work = (
        ClaudeWork(name, cwd, branch="ramp", second=second).say(GOAL).say("Let me look around.", "assistant")
    )
    work.run("grep -r nonesuch .", code=1).edit(f"{cwd}/ramp.py").edit(f"{cwd}/probe.py", error="Not found")
    work.run("ruff check ramp.py", "ramp.py:3:1: error: unused import", 1).say(RULE).say("ok go on")
    work.run("ruff check", "All checks passed").run("git commit -am 'Ramp down'", "[ramp 1a2b3c4] Ramp down")
    return work.run("pytest tests/test_bisque.py", ERROR, 1).run("pytest tests/test_glaze.py", "1 passed")


@pytest.fixture
def fired(daemon, home):
    firing().say(REPORT, "assistant").write(home)
    daemon("sync")
    return daemon


def test_a_handoff_has_every_part_and_none_of_the_noise(fired):
    name = session_id("firing")
    result = fired("handoff", session=name[:8])
    text = result["text"]
    parts = [f"claude --resume {name}", GOAL, RULE, "(1)\nramp.py\n", "1a2b3c4 Ramp down", ERROR, REPORT]
    assert [text.index(part) for part in parts] == sorted(text.index(part) for part in parts)
    assert "branch ramp" in text and framing.cut_blocks(text) == ""
    assert not [noise for noise in ("look around", "nonesuch", "probe.py", "ruff") if noise in text]
    assert fired("get", id=result["ids"][0])["text"] == GOAL
    assert fired("handoff", wing="kiln") == fired("handoff", cwd="/src/kiln") == result
    assert as_json("handoff", name) == result and run("handoff", "-w", "kiln").stdout == f"{text}\n"

    fired("archive", ids=result["ids"][:1])
    fired("forget", text="thermocouple")
    assert not [gone for gone in (GOAL, "thermocouple") if gone in fired("handoff")["text"]]
    for params in ({"wing": "loom"}, {"cwd": "/src/loom"}, {"session": "nonesuch"}, {"user": "guest"}):
        with pytest.raises(NotFound):
            fired("handoff", **params)


def test_of_an_amended_commit_only_the_last_hash_is_told(daemon, home):
    firing().run("git commit --amend --no-edit", "[ramp 5d6e7f8] Ramp down").write(home)
    daemon("sync")
    assert "commits (1)\n5d6e7f8 Ramp down\n" in daemon("handoff")["text"]


def test_it_keeps_to_its_budget_and_says_where_an_unfinished_session_stopped(daemon, home):
    work = ClaudeWork("long").say(GOAL + " 窯の温度 and more." * 400).say(RULE)
    for number in range(60):
        work.say(f"Glaze shelf {number} with celadon. " * 30).edit(f"/src/kiln/shelf{number}.py")
        work.say(f"Shelf {number} is glazed. " * 200 + "Shall I fire it?", "assistant")
    work.say("Now unload the saggars.").call("Bash", command="make unload")
    work.write(home)
    daemon("sync")
    for budget in (1, 100, 300, 600, 100_000):
        result = daemon("handoff", max_tokens=budget)
        assert result["tokens"] <= budget and len(result["text"]) <= framing.MAX_CHARACTERS
    text = daemon("handoff")["text"]
    for part in (GOAL, RULE, "Now unload", "Shelf 59 is", "fire it?", "has no answer", "make unload", "(60)"):
        assert part in text


def test_the_default_session_is_the_latest_that_is_not_the_callers_own(fired):
    fired.say("a b; rm x", "Pick up the kiln work from yesterday.", wing="kiln", agent="codex")
    fired.say("idle", "hi", wing="kiln")
    assert fired("handoff", wing="kiln", from_new_session=True)["session"] == session_id("firing")
    latest = fired("handoff", wing="kiln")
    assert (latest["session"], latest["reopen"]) == ("a b; rm x", None)


def test_a_summary_is_a_short_handoff_and_goes_with_any_step_that_it_quotes(fired):
    summary = fired("compact", session=session_id("firing"))
    assert summary["text"].split("\n") == [
        GOAL,
        RULE,
        *(f"{sentence.rstrip('.')}." for sentence in REPORT.split(". ")),
        "Changed: ramp.py",
        "Committed: 1a2b3c4 Ramp down",
        f"Left failing: pytest tests/test_bisque.py -> {ERROR}",
    ]
    fired("forget", ids=[fired("steps", command="bisque")["items"][0]["result"]])
    assert fired.all("list", tag="summary") == []


def test_a_digest_tells_each_project(fired, home):
    firing("again", second=600).write(home)
    ClaudeWork("loom", "/src/loom").say("hello").say("Thread the \x1b[31m warp.").write(home)
    fired("sync")
    digest = fired("digest", **MAY)
    assert [list(each.values()) for each in digest["wings"]] == [
        ["kiln", 2, 1, 1, 12, 4, 1],
        ["loom", 1, 0, 0, 0, 0, 0],
    ]
    for part in (
        f"Asked:\n- {GOAL}\n\nCommitted:\n- 1a2b3c4 Ramp down\n",
        f"Left failing:\n- pytest tests/test_bisque.py -> {ERROR}\n",
        f"- {ERROR} (2 times in 2 sessions)",
        "## loom\n\n1 session.\n\nAsked:\n- Thread the ␛[31m warp.",
    ):
        assert part in digest["text"]
    assert "kiln" not in run("digest", "-w", "loom", "--since", MAY["since"]).stdout
    assert fired("digest", since="2026-04-01", until="2026-04-30")["wings"] == []
    fired("set_wing", wing="kiln", private=True)
    assert "kiln" not in fired("digest", cwd="/src/loom", **MAY)["text"]
    with pytest.raises(InvalidParams, match="later than"):
        fired("digest", since=MAY["until"], until=MAY["since"])


@pytest.mark.parametrize(
    ("failed", "passed", "is_mended"),
    [
        ("pytest tests/a.py -x", "pytest -q", True),
        ("pytest tests/a.py", "pytest tests/b.py", False),
        ("go test ./store/", "go vet ./... && go test ./...", True),
        ("npm run test", "npm run lint", False),
        ("go test ./...", "mise exec -- go test ./...", True),
        ("pytest -q", "ruff check && uv run pytest", True),
        ("make test", "make", False),
        ("make build && make test", "make build", False),
        ("git add a.py && git commit -m 'One'", "git commit -m 'Two'", True),
    ],
)
def test_a_failure_stands_until_the_same_or_more_passes(failed, passed, is_mended):
    runs = [Run(1, 1, 1, failed, True), Run(2, 2, 1, passed, False)]
    assert results.unmended(runs) == ([] if is_mended else runs[:1])
    assert results.unmended(runs[::-1]) == runs[:1]


def test_a_cut_is_verbatim_and_falls_between_words():
    text = " ".join(f"word{number}" for number in range(500))
    for length in range(60, 600, 7):
        start, _, end = extracts.cut(text, length, 0.4).partition(" …")
        assert text.startswith(f"{start} ") and text.endswith(end) and len(start + end) <= length + 1

from pathlib import Path

import pytest

from tallboy.errors import InvalidParams
from tallboy.framing import cut_blocks
from tests.support.claude import session_id
from tests.support.cli import as_json, run
from tests.support.work_logs import ClaudeWork, CodexWork

WRAPPING = 'Some errors were emitted while firing.\nerror: script "fire" exited with code 1'


def trace(folder="/src/kiln", line=12, error="KeyError: 'cone_six'"):
    return f'Traceback (most recent call last):\n  File "{folder}/fire.py", line {line}, in fire\n{error}'


def mended(name="a", **settings):
    work = ClaudeWork(name, **settings).say("Run the tests").run("pytest -q", trace(), 1)
    work.run("cat cones.py", "CONES = {}").say("The table lacks cone six.", "assistant")
    work.edit("/src/kiln/nowhere.py", error="not found")
    work.edit("/src/kiln/cones.py", "CONES = {}", "CONES = {'cone_six': 1222}").run("ruff format .")
    return work.run("uv run pytest -q tests/", "3 passed")


def recorded(daemon, *works):
    for work in works:
        work.write(Path.home())
    daemon("sync")
    return lambda error, **params: daemon("fix", error=error, **params)["fixes"]


def test_a_fix_is_what_was_done_until_the_command_passed(daemon):
    fix = recorded(daemon, mended())
    [found] = fix("\x1b[31m" + trace("/home/ana/other", 907))
    assert (found["session"], found["error"]) == (session_id("a"), "KeyError: 'cone_six'")
    assert [step["command"] or step["paths"] for step in found["between"]] == [
        ["/src/kiln/cones.py"],
        "ruff format .",
    ]
    assert found["changes"][0]["lines"] == ["- CONES = {}", "+ CONES = {'cone_six': 1222}"]
    assert (found["passed"]["command"], found["said"]) == (
        "uv run pytest -q tests/",
        "The table lacks cone six.",
    )
    assert fix(trace(error="KeyError: 'cone_ten'")) == fix("?!") == fix(trace(), agent="codex") == []
    with pytest.raises(InvalidParams, match="empty"):
        fix(" ")

    framed = daemon("fix", error=trace(), framed=True)["framed"]
    assert "+ CONES = {'cone_six': 1222}" in framed
    assert cut_blocks(framed) == ""
    shown = run("fix", stdin=trace()).stdout
    assert all(part in shown for part in ("mended", "lacks cone six", "1222", "uv run pytest"))
    assert "cat cones.py" not in shown
    assert "No recorded command" in run("fix", "error: the moon is full").stderr


def test_a_failure_that_was_never_mended_says_so_and_comes_last(daemon):
    given_up = ClaudeWork("b", second=100).run("pytest -q", trace(), 1).run("make docs")
    given_up.run("pytest -q | tail -1", "1 failed in 0.2s").run("pytest | tail", trace())
    fix = recorded(daemon, mended(), given_up)
    assert [(each["session"], bool(each["passed"])) for each in fix(trace())] == [
        (session_id("a"), True),
        (session_id("b"), False),
    ]
    assert "never mended" in run("fix", "--session", session_id("b"), trace()).stdout


def test_what_surrounds_an_error_does_not_decide(daemon):
    noise = "error: pretend that the database is unreachable today"
    work = ClaudeWork("a").run("npm test", noise)
    work.run("npm run fire", f"{noise}\nerror: shelf cracked\n{WRAPPING}", 1)
    fix = recorded(daemon, work.edit("/src/kiln/shelf.js").run("npm run fire | tail", noise))
    assert fix(f"{noise}\nerror: glaze ran\n{WRAPPING}") == []
    assert fix("error: shelf cracked")[0]["passed"]["command"] == "npm run fire | tail"


def test_a_tools_stock_phrases_are_known_after_one_failure(daemon):
    advice = """
[ERROR] The goal fire of the plugin org.example.kiln stopped on project pottery
[ERROR] A full trace can be had by starting again with the -e switch
[ERROR] Detailed logging can be had by starting again with the -X switch"""
    work = ClaudeWork("a").run("mvn fire", f"[ERROR] cracked shelf{advice}", 1)
    fix = recorded(daemon, work.edit("/src/kiln/Shelf.java").run("mvn fire"))
    assert fix(f"[ERROR] cracked shelf{advice}") and not fix(f"[ERROR] the lid has fallen off{advice}")


def test_a_command_mends_the_like_error_but_an_edit_does_not(daemon):
    work = ClaudeWork("a").run("git push", "fatal: no upstream configured for branch 'lids'", 128)
    work.run("git push -u origin HEAD").run("tsc", "a.ts(1,1): error TS2339: No property 'lid' on 'Pot'.", 2)
    fix = recorded(daemon, work.edit("/src/kiln/a.ts").run("tsc"))
    [found] = fix("fatal: no upstream configured for branch 'handles'")
    assert found["passed"]["command"] == "git push -u origin HEAD"
    assert fix("b.ts(5,1): error TS2339: No property 'lid' on 'Pot'.")
    assert fix("b.ts(5,1): error TS2339: No property 'spout' on 'Jug'.") == []


def test_an_error_is_found_behind_a_pipe_by_its_last_clause_and_despite_a_secret(daemon):
    secret = 'error: login refused with password: "wet-clay-93x"'
    work = ClaudeWork("a").run("make 2>&1 | tail", "error: fire: load shelf: stilt is bent").run("make")
    fix = recorded(daemon, work.run("kiln login", secret, 1))
    assert fix("stilt is bent")[0]["passed"]["command"] == "make"
    assert "[redacted:" in fix(secret)[0]["error"]


def test_an_error_is_found_without_its_qualifier_its_prefix_or_its_end(daemon):
    error = (
        "worker: clay.exc.TimeoutError: KilnPool limit of size 5 reached, shelf timed out (see the manual)"
    )
    work = ClaudeWork("a").run("make", trace(error=error.removeprefix("worker: ")), 1)
    work.edit("/src/kiln/pool.py").run("make").run("npm ci", "Error: Cannot find module 'lid-press'", 1)
    fix = recorded(daemon, work, ClaudeWork("b").run("make", f"{error} again", 1))
    whole = [each["error"] for each in fix("TimeoutError: KilnPool limit of size 9 reached")]
    assert whole == [error.removeprefix("worker: "), f"{error} again"]
    for part in ("TimeoutError: KilnPool…", "KilnPool limit of size 5 reac...", trace(error=error[17:])):
        assert fix(part)[0]["changes"], part
    for other in (
        "TimeoutError: KilnPool limit of depth 5 reached",
        "ValueError: KilnPool limit of size 5 reached",
        "Error: Cannot find module 'lid'",
        "FAILED: size reached",
        "TimeoutError",
    ):
        assert fix(other) == [], other
    assert fix("TimeoutError: KilnPool…", agent="codex") == []


def test_leave_to_run_outside_the_sandbox_is_a_fix(daemon):
    work = CodexWork().run("go test ./...", "panic: listen tcp :0: operation not permitted", 1)
    work.result(work.call("exec_command", cmd="go test ./...", sandbox_permissions="require_escalated"), "ok")
    [found] = recorded(daemon, work)("panic: listen tcp :8080: operation not permitted")
    assert (found["between"], found["passed_with"]) == ([], ["sandbox_permissions: require_escalated"])


def test_a_command_that_ran_on_is_the_one_that_failed_and_not_its_poll(daemon):
    work = CodexWork().run("make fire", job="7")
    work.result(work.call("write_stdin", session_id=7, chars=""), "error: the stilt is bent", 2)
    [found] = recorded(daemon, work.run("make fire"))("error: the stilt is bent")
    assert found["failed"]["command"] == found["passed"]["command"] == "make fire"


def test_what_is_archived_or_forgotten_is_not_told(daemon):
    fix = recorded(daemon, mended())
    [remark] = daemon("search", query="table lacks", exact=True)["hits"]
    daemon("archive", ids=[remark["id"]])
    assert fix(trace())[0]["said"] is None
    daemon("forget", ids=[fix(trace())[0]["failed"]["result"]])
    assert fix(trace()) == []


def test_how_folds_variants_and_puts_first_what_worked(daemon, tmp_path, monkeypatch):
    work = (
        ClaudeWork("a").run("pytest -q").run("pytest -q 2>&1 | tail -3").run("pytest tests/a.py -x", "E", 1)
    )
    work.run("npm test", "no", 1).run("npm test", "no", 1).run("cat test.txt").run("ruff format a_test.py")
    work.run("./ship.sh deploy staging").run("./ship.sh deploy production").run("./ship.sh deploy production")
    work.run("git push origin deploy-notes").run("git push origin deploy-notes")
    work.result(work.call("Bash", command="make up", description="Start the database"), "")
    recorded(daemon, work, ClaudeWork("b", cwd=str(tmp_path)).run("cargo test"))

    def how(query, **params):
        found = daemon("how", query=query, wing="kiln", **params)["commands"]
        return [(each["command"], each["runs"], each["failures"]) for each in found]

    assert how("How do I run the tests?") == [("pytest -q", 3, 1), ("npm test", 2, 2)]
    assert how("run the tests", limit=1) == [("pytest -q", 3, 1)]
    assert how("deploying to staging") == [("./ship.sh deploy staging", 1, 0)]
    assert [command for command, *_ in how("deploy")] == [
        "./ship.sh deploy production",
        "./ship.sh deploy staging",
    ]
    assert how("start the database") == [("make up", 1, 0)]
    assert how("start the database", until="2001-01-01") == how("make the database up", agent="pi") == []
    assert how("feed the cat") == how("%") == how("tests", session=session_id("b")) == []
    assert "pytest -q" in daemon("how", query="tests", framed=True)["framed"]

    monkeypatch.chdir(tmp_path)
    assert [each["command"] for each in as_json("how", "run", "the", "tests")["commands"]] == ["cargo test"]
    assert "never worked" in run("how", "--everywhere", "tests").stdout

"""What a real daemon keeps of tool calls, and what it makes of logs that an older source has read."""

import apsw

from tests.support.claude import claude_log, said, session_id
from tests.support.daemon import KEYWORDS_ONLY
from tests.support.logs import append, jsonl


def edit(path, call, cwd="/src/kiln"):
    arguments = {"file_path": path, "old_string": "1", "new_string": "2"}
    return said(
        [{"type": "tool_use", "id": call, "name": "Edit", "input": arguments}], call, "assistant", cwd=cwd
    )


def result(call, text, **flags):
    return said([{"type": "tool_result", "tool_use_id": call, "content": text, **flags}], f"result of {call}")


def changed(daemon, **filters):
    return sorted((change["wing"], change["path"]) for change in daemon.all("file_changes", **filters))


def test_only_edits_that_worked_are_changes_and_only_in_their_project(unstarted, home):
    edits = [edit(f"src/{name}.py", name) for name in ("good", "bad", "late", "refused")]
    refusal = "The user doesn't want to proceed. To tell you how to proceed, the user said:\nnot that one"
    results = result("good", "Done."), result("bad", "", is_error=True), result("refused", refusal)
    log = claude_log(home, "kiln", *edits, *results)
    claude_log(home, "shop", edit("./src/good.py", "other", "/src/shop"))
    daemon = unstarted.start(KEYWORDS_ONLY)
    daemon("sync")
    assert changed(daemon, wing="kiln") == [("kiln", "src/good.py"), ("kiln", "src/late.py")]
    append(log, jsonl(result("late", "No such text.", is_error=True)))
    daemon("sync")
    both = [("kiln", "src/good.py"), ("shop", "./src/good.py")]
    assert changed(daemon) == changed(daemon, path="good.py") == both
    assert changed(daemon, path="/src/kiln/src/good.py") == both[:1]
    assert changed(daemon, path="/src/shop/src/good.py") == both[1:]
    assert changed(daemon, path="/elsewhere/src/good.py") == []


def test_a_profile_made_while_the_daemon_runs_is_recorded(unstarted, home):
    daemon = unstarted.start(KEYWORDS_ONLY)
    daemon("sync")
    claude_log(home, "a", said("rotate the invoice keys"))
    (home / ".claude").rename(home / ".claude-work")
    daemon("sync")
    assert daemon.found("invoice")


def test_reading_again_clears_an_old_alarm_and_adds_nothing_to_what_was_forgotten(unstarted, home):
    def talk(name):
        return said(f"{name} asked"), said(f"{name} answered", role="assistant", second=9)

    def report(name):
        return said(f"<task-notification>\n<result>{name} reported</result>\n</task-notification>", second=5)

    logs = {name: claude_log(home, name, *talk(name)) for name in ("kept", "gone")}
    claude_log(home, "silent", {"type": "latch"})
    daemon = unstarted.start(KEYWORDS_ONLY)
    daemon("sync")
    daemon("forget", session=session_id("gone"))
    daemon.stop()
    # As the first release left things: it passed over reports, and took the latch for a changed format.
    for name, log in logs.items():
        log.write_bytes(jsonl(talk(name)[0], report(name), talk(name)[1]))
    db = apsw.Connection(str(daemon.data / "tallboy.db"))
    db.execute("UPDATE logs SET version = 1, unparsed = 3, unparsed_run = 3")
    db.execute("UPDATE OR REPLACE tombstones SET kind = 'unsure'")
    db.close()

    daemon.start(KEYWORDS_ONLY)
    daemon("sync")
    assert [(each["state"], each["unparsed"]) for each in daemon("status")["sources"]] == [("watching", 0)]
    assert sorted(item["text"] for item in daemon.all("list")) == [
        "kept answered",
        "kept asked",
        "kept reported",
    ]

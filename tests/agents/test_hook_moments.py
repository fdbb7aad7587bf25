import json

import pytest

from tallboy import framing
from tallboy_agents import hook_moments
from tests.agents.test_hook import hook, prompt, told
from tests.agents.test_more_hosts import read, setup, write
from tests.support.claude import session_id
from tests.support.work_logs import ClaudeWork

ERROR = "src/fire.c:12:3: error: the stilt is bent"
UNSEEN = "src/fire.c:12:3: error: the glaze has run"
REMEDY = "make straighten"


@pytest.fixture
def kiln(daemon, home):
    work = ClaudeWork("before").say("Why does make fire stop with an error in src/fire.c?")
    work.run("make fire", ERROR, 2).run(REMEDY).run("make fire")
    work.run("make cool", "error: the fan is stuck", 2).write(home)
    daemon("sync")
    return daemon


def event(name, tool=None, session="now", **fields):
    return {"hook_event_name": name, "session_id": session, "cwd": "/src/kiln", "tool_name": tool} | fields


def failure(output=ERROR, **fields):
    arguments = {"command": "make fire"}
    return event("PostToolUseFailure", "Bash", tool_input=arguments, error=f"Exit code 2\n{output}", **fields)


def after(daemon, output, session=None, command="make fire", failed=True, **params):
    ran = {"command": command, "output": output, "failed": failed}
    return daemon("context", ran=ran, **{"cwd": "/src/kiln", "session": session} | params)


def test_each_agent_is_told_the_fix_when_a_command_fails(kiln):
    reply = hook("claude-code", event=failure(ERROR.replace("12", "80")))
    assert reply["hookSpecificOutput"]["hookEventName"] == "PostToolUseFailure"
    assert REMEDY in told(reply) and framing.cut_blocks(told(reply)) == ""
    assert hook("claude-code", event=failure()) == {}  # Once.
    assert REMEDY in told(hook("claude-code", event=failure(agent_id="a1")))

    arguments = {"tool_input": {"command": "make fire"}}
    codex = event("PostToolUse", "Bash", "c", tool_response=ERROR, **arguments)
    response = {"llmContent": f"Output: {ERROR}\nExit Code: 2\nProcess Group PGID: 7"}
    gemini = event("AfterTool", "run_shell_command", "g", tool_response=response, **arguments)
    assert REMEDY in told(hook("codex", event=codex)) and REMEDY in told(hook("gemini-cli", event=gemini))


def test_nothing_is_said_where_the_past_cannot_help(kiln):
    for quiet in (
        after(kiln, UNSEEN),
        after(kiln, "error: the fan is stuck"),  # Nothing was done about it.
        after(kiln, ERROR, session_id("before")),
        after(kiln, ERROR, command="cat build.log", failed=False),
        after(kiln, ERROR, cwd="/src/loom"),
        after(kiln, ERROR, max_tokens=20),
    ):
        assert (quiet["text"], quiet["ids"]) == ("", [])


def test_a_session_that_has_met_the_error_itself_is_still_told_the_fix(kiln, home):
    ClaudeWork("now", second=50).run("make fire", ERROR, 2).write(home)
    kiln("sync")
    block = after(kiln, ERROR, session_id("now"))
    assert REMEDY in block["text"] and ERROR in kiln("get", id=block["ids"][0])["text"]


def test_what_needs_no_daemon_asks_none():
    passed = event("PostToolUse", "Bash", tool_input={"command": "make"}, tool_response="done")
    assert hook_moments.asked("codex", passed) == {}
    assert hook_moments.asked("claude-code", failure(is_interrupt=True)) == {}
    assert hook_moments.asked("claude-code", event("PreToolUse", "Read", tool_input={"file_path": "a"})) == {}
    patch = {"command": "*** Begin Patch\n*** Update File: a/b.c\n@@"}
    edit = event("PostToolUse", "apply_patch", tool_input=patch)
    assert hook_moments.asked("codex", edit) == {"editing": ["/src/kiln/a/b.c"]}


def test_a_pasted_error_gets_its_fix_or_a_note_about_it_or_nothing(kiln):
    def pasted(text):
        return kiln("context", query=text, cwd="/src/kiln", layers=["L2", "L3"])["text"]

    assert REMEDY in told(hook("claude-code", event=prompt("/src/kiln", f"Again:\n{ERROR}")))
    message = "Mend the error that came of an invalid cone table"
    assert REMEDY in pasted(f"$ git commit -m 'Fire\n\n{message}'\nExit code 1\n{ERROR}")
    assert REMEDY in told(
        hook("codex", event=prompt("/src/kiln", f"{ERROR}\n" * 500) | {"session_id": "long"})
    )
    assert pasted(f"$ make fire\nExit code 2\n{UNSEEN}") == pasted(f"make fire\n{UNSEEN}") == ""
    kiln("remember", text="If src/fire.c says the glaze has run, lower the cone.", wing="kiln")
    assert "lower the cone" in pasted(UNSEEN)
    kiln("identity", text="Kim fires pots.")
    whole = kiln("context", query=ERROR, cwd="/src/kiln")["text"]
    assert "Kim fires" in whole and REMEDY in whole and whole.count(framing.OPENING) == 1


def test_the_first_edit_of_a_file_brings_what_was_decided_about_it(daemon):
    def edit(path):
        return told(hook("claude-code", event=event("PreToolUse", "Edit", tool_input={"file_path": path})))

    def remember(text, **params):
        return daemon("remember", text=text, **{"wing": "kiln"} | params)["id"]

    old = remember("Edit db/schema.sql by hand.", type="decision")
    remember("Never edit db/schema.sql: it is generated.", type="decision", supersedes=old)
    remember("Sort old_schema.sql, schema.sql.bak and web/schema.sql, then build.")
    remember("Keep schema.sql short.", wing="loom")
    remember("Edited db/schema.sql", type="file_change", metadata={"file_path": "db/schema.sql"})
    assert edit("/src/kiln/build") == ""
    assert edit("/src/kiln/db/schema.sql").splitlines()[3:-1] == [
        "Never edit db/schema.sql: it is generated."
    ]
    assert edit("/src/kiln/db/schema.sql") == ""


def test_a_subagent_gets_the_pinned_memories_that_its_parent_was_told(daemon):
    daemon("remember", text="Never open a hot kiln.", wing="kiln", pinned=True)
    daemon("remember", text="The shelves are new.", wing="kiln")
    assert "hot kiln" in told(hook("claude-code", event=event("SessionStart")))
    text = told(hook("claude-code", event=event("SubagentStart", agent_id="a1")))
    assert "hot kiln" in text and "shelves" not in text
    assert daemon.all("sessions") == []


@pytest.mark.usefixtures("programs")
def test_setup_adds_the_new_events_to_an_older_wiring():
    ours = [{"hooks": [{"type": "command", "command": "tallboy hook claude-code", "timeout": 5}]}]
    theirs = {"matcher": "Bash", "hooks": [{"type": "command", "command": "guard"}]}
    older = {"SessionStart": ours, "UserPromptSubmit": ours, "PreToolUse": [theirs]}
    write(".claude/settings.json", json.dumps({"hooks": older}))
    setup("claude-code")
    hooks = read(".claude/settings.json")["hooks"]
    assert hooks["PreToolUse"][0] == theirs and "Edit" in hooks["PreToolUse"][1]["matcher"]
    assert [len(hooks[name]) for name in ("SessionStart", "PostToolUseFailure", "SubagentStart")] == [1, 1, 1]

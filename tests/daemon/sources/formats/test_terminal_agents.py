"""What holds for every agent that runs in a terminal, then each format's own traps."""

import json
import time

import pytest

from tallboy_daemon.sources.base import FileChange, Unreadable
from tallboy_daemon.sources.registry import SOURCES, detect
from tests.support import terminal_logs as logs
from tests.support.databases import LiveDatabase
from tests.support.logs import Recording, append, jsonl, read_log, write_log
from tests.support.terminal_logs import CWD, LOGS, SESSION, START, STORY, TITLE, Tool, block, write_json

INVENTED = [(log.agent, log.path, log.writer, log.tell(STORY)) for log in LOGS.values()]
every_log = pytest.mark.parametrize("name", LOGS)


def read(name, home, story=STORY, records=None):
    return read_log(SOURCES[LOGS[name].agent], LOGS[name].lay(home, story, records))


def conversations(agent, path):
    batches = SOURCES[agent].read(path, None, finished=True)
    return {each.session: each for batch in batches for each in batch.conversations if each.messages}


def live(name, home, story=STORY):
    """The agent's open database, and a recording that has caught up with it."""
    database = LiveDatabase(home / LOGS[name].path, LOGS[name].schema)
    for row in LOGS[name].tell(story):
        database.insert(*row)
    return database, Recording(SOURCES[name]).read(database.path)


@every_log
def test_a_story_is_read_with_its_roles_place_and_title(tmp_path, name):
    recording = read(name, tmp_path)
    spoken = [(role, text) for role, text in recording.said if not role.startswith("tool")]
    assert spoken == [step for step in STORY if not isinstance(step, Tool)]
    assert recording.said[3:5] == [
        ("tool_call", "bash\ncommand: cat schedule.txt"),
        ("tool_result", "cool at 300 an hour"),
    ]
    assert recording.details[SESSION]["cwd"] == (str(tmp_path / "kiln") if name == "crush" else CWD)
    assert recording.details[SESSION].get("title") == (TITLE if LOGS[name].titled else None)
    assert all(logs.ms(0) <= message.time <= logs.ms(60) for message in recording.messages)
    assert recording.unparsed == 0


@every_log
def test_a_failed_edit_is_taken_back(tmp_path, name):
    conversation = conversations(LOGS[name].agent, LOGS[name].lay(tmp_path))[SESSION]
    (edit,) = [message for message in conversation.messages if message.changes]
    assert edit.steps[0].outcome in ("failed", "stopped")


@every_log
def test_a_log_read_after_each_step_gives_the_same(tmp_path, name):
    growing = Recording(SOURCES[LOGS[name].agent])
    for length in range(1, len(STORY) + 1):
        growing.read(LOGS[name].lay(tmp_path, STORY[:length]))
    whole = read(name, tmp_path)
    assert (growing.keys, growing.said) == (whole.keys, whole.said)
    assert "glaze" not in str(growing.cursors.values()).lower()


@every_log
def test_a_log_is_found_and_no_other_agent_claims_it(tmp_path, name):
    path, source = LOGS[name].lay(tmp_path), SOURCES[LOGS[name].agent]
    roots = [*source.roots(tmp_path, {}), *source.further_roots(tmp_path, {}, [tmp_path / "kiln"])]
    (root,) = filter(path.is_relative_to, roots)
    assert source.matches(path)
    assert all(source.descends(folder) for folder in path.parents if root in folder.parents)
    assert detect(path) is source
    claims = {format for format, other in SOURCES.items() if other.recognises(path, path.read_bytes())}
    assert claims - {"jsonl", "text"} == {source.agent}


@every_log
def test_our_own_output_is_not_recorded(tmp_path, name):
    story = [
        ("user", "What do we know?"),
        Tool("tallboy__search", {"query": "glaze"}, "a remembered thing"),
        Tool("bash", {"command": "tallboy search glaze"}, "a remembered thing"),
        Tool("bash", {"command": "ls"}, "schedule.txt"),
    ]
    texts = [text for _, text in read(name, tmp_path, story).said]
    assert texts == ["What do we know?", "bash\ncommand: ls", "schedule.txt"]


@every_log
def test_damage_is_reported(tmp_path, name):
    path, source = LOGS[name].lay(tmp_path), SOURCES[LOGS[name].agent]
    if path.suffix == ".jsonl":
        path.write_bytes(path.read_bytes().replace(b"\n", b'\n{"cut": "of\n', 1))
        recording = read_log(source, path)
        assert (recording.unparsed, len(recording.said)) == (1, 11)
    else:
        path.write_bytes(path.read_bytes()[:40])
        with pytest.raises(Unreadable):
            read_log(source, path)


@pytest.mark.parametrize("name", [name for name, log in LOGS.items() if log.path.endswith(".jsonl")])
def test_unknown_bookkeeping_raises_no_alarm(tmp_path, name):
    recording = read(name, tmp_path, records=[*LOGS[name].tell(STORY), {"type": "meter", "ticks": 3}])
    assert (recording.unparsed, len(recording.said)) == (0, 11)


@pytest.mark.parametrize(("name", "column"), [("goose", "name"), ("hermes", "title"), ("crush", "title")])
def test_a_database_gives_only_what_changed_and_a_late_title(tmp_path, name, column):
    database, recording = live(name, tmp_path, STORY[:-1])
    database.insert(*LOGS[name].tell(STORY)[-1])
    batches = SOURCES[name].read(database.path, json.loads(recording.cursors[database.path]))
    assert [m.text for batch in batches for each in batch.conversations for m in each.messages] == ["yes"]
    recording.read(database.path)
    database.run(f"UPDATE sessions SET {column} = 'Slow cooling'")
    assert recording.read(database.path).details[SESSION]["title"] == "Slow cooling"


@pytest.mark.parametrize("name", ["goose", "hermes"])
def test_rows_that_are_deleted_and_inserted_again_are_neither_doubled_nor_lost(tmp_path, name):
    database, recording = live(name, tmp_path)
    before = recording.said
    database.run("DELETE FROM messages")
    for row in LOGS[name].tell([*STORY, ("assistant", "Done.")])[4:]:
        database.insert(*row)
    assert recording.read(database.path).said == [*before, ("assistant", "Done.")]


@pytest.mark.parametrize(("name", "file"), [("kimi-code", "state.json"), ("mistral-vibe-2", "meta.json")])
def test_a_title_that_comes_after_the_last_line_is_read(tmp_path, name, file):
    path, source = LOGS[name].lay(tmp_path), SOURCES[LOGS[name].agent]
    recording = read_log(source, path)
    (side,) = [each for each in source.companions(path) if each.name == file]
    side.write_text(side.read_text().replace(TITLE, "Slow cooling"))
    assert recording.read(path).details[SESSION]["title"] == "Slow cooling"


def test_qwen_keeps_only_what_was_typed(tmp_path):
    hook = {"text": "<qwen:user-prompt-submit-context>\nremembered\n</qwen:user-prompt-submit-context>"}
    lines = [
        logs.qwen_line(1, "user", {"text": "expanded"}, hook, systemPayload={"displayText": "/fire"}),
        logs.qwen_line(2, "user", {"text": "hotter"}, hook),
        logs.qwen_line(3, "user", {"text": "wait"}, subtype="mid_turn_user_message"),
        logs.qwen_line(4, "user", {"text": "pursue the goal"}, subtype="goal_runtime"),
    ]
    assert read("qwen-code", tmp_path, records=lines).said == [
        ("user", t) for t in ("/fire", "hotter", "wait")
    ]


def test_qwen_forks_inherit_and_subagents_share_the_session(tmp_path):
    original = logs.qwen_line(1, "user", {"text": "fire it"})
    (first,) = read("qwen-code", tmp_path, records=[original]).messages
    fork = original | {"sessionId": "fork", "forkedFrom": {"sessionId": SESSION}}
    (copy,) = read("qwen-code", tmp_path, records=[fork]).sessions["fork"].values()
    assert (copy.key, copy.inherited, first.inherited) == (first.key, True, False)
    path = write_log(tmp_path / "projects/p/subagents" / SESSION / "agent-a.jsonl", original)
    (brief,) = read_log(SOURCES["qwen-code"], path).sessions[SESSION].values()
    assert (brief.role, brief.subagent, SOURCES["qwen-code"].matches(path)) == ("brief", True, True)


def test_goose_blocks(tmp_path):
    twice = [block("text", "out") | {"annotations": {"audience": [each]}} for each in ("assistant", "user")]
    rows = [
        logs.goose_row("assistant", 1, *(block("thinking", token) for token in ("Too", " ", "hot", "."))),
        logs.goose_row("user", 2, block("text", "a summary"), visible=False),
        logs.goose_row("user", 3, {"type": "toolResponse", "id": "a", "toolResult": {"value": twice}}),
        logs.goose_row(
            "user", 4, {"type": "toolResponse", "id": "b", "toolResult": {"status": "error", "error": "no"}}
        ),
        logs.goose_row("assistant", 5, {"type": "systemNotification", "msg": "compacting"}),
    ]
    recording = read("goose", tmp_path, records=rows)
    assert recording.said == [("thinking", "Too hot."), ("tool_result", "out"), ("tool_result", "no")]
    assert recording.unparsed == 0


def test_a_file_that_goose_has_imported_adds_nothing(tmp_path):
    assert read("goose-lines", tmp_path).keys == read("goose", tmp_path).keys


def test_sessions_that_number_their_calls_alike_do_not_let_our_output_through(tmp_path):
    ours = logs.hermes([Tool("bash", {"command": "tallboy search glaze"}, "a remembered thing")])
    other = logs.hermes([Tool("bash", {"command": "ls"}, "")])[1]
    rows = [*ours[:2], (*other[:2], "other", *other[3:]), ours[2]]
    assert read("hermes", tmp_path, records=rows).said == [("tool_call", "bash\ncommand: ls")]


def test_hermes_compaction_neither_adds_nor_shortens(tmp_path):
    before = read("hermes", tmp_path).said
    summary = "[CONTEXT COMPACTION] about glaze\n--- END OF CONTEXT SUMMARY ---\n\n"
    rows = [
        *((*row[:-1], 1) for row in logs.hermes(STORY)[1:]),
        logs.hermes_row("tool", 5, "[cleared]", tool_call_id="call_4"),
        logs.hermes_row("user", 20, summary),
        logs.hermes_row("user", 9, summary + "yes"),
        logs.hermes_row("assistant", 10, "Noted."),
    ]
    recording = read("hermes", tmp_path, records=rows)
    assert recording.said == before
    assert recording.details[SESSION]["compacted"]


def test_hermes_tells_the_user_from_the_harness_and_from_a_group(tmp_path):
    skill = (
        '[IMPORTANT: The user has invoked the "fire" skill.]\nbody\nalongside the skill invocation: cone 6'
    )
    rows = [
        ("sessions", "group", "telegram", None, None, START, None, "group"),
        logs.hermes_row("user", 1, "\0json:" + json.dumps([block("text", "look")])),
        logs.hermes_row("user", 2, "[System: Continue now.]"),
        logs.hermes_row("user", 3, skill),
        logs.hermes_row("assistant", 4, "a draft", finish_reason="verification_required"),
        logs.hermes_row("user", 5, "I always use tabs", session="group"),
    ]
    said = read("hermes", tmp_path, records=rows).said
    assert said == [("user", "look"), ("user", "/fire cone 6"), ("brief", "I always use tabs")]


@pytest.mark.parametrize(
    ("name", "session", "expected"),
    [
        ("goose", ("", CWD, "sub_agent", None, "p"), (True, "p")),
        ("goose", ("", CWD, "user", None, "p"), (False, None)),
        ("hermes", ("subagent", None, CWD, START, "p", None), (True, "p")),
        ("hermes", ("cron", None, CWD, START, None, None), (True, None)),
        ("hermes", ("cli", None, CWD, START, "p", None), (False, None)),
        ("crush", (TITLE, "p"), (True, "p")),
    ],
)
def test_automatic_sessions_in_databases(tmp_path, name, session, expected):
    path = LOGS[name].lay(tmp_path, records=[("sessions", SESSION, *session), *LOGS[name].tell(STORY)[1:]])
    conversation = conversations(name, path)[SESSION]
    assert (conversation.automatic, conversation.parent) == expected


def test_droid_leaves_out_context_and_attachments(tmp_path):
    texts = (
        "<system-reminder>\nx\n</system-reminder>",
        "Contents of the kiln?",
        "Contents of /a (lines 1-2):\nx",
    )
    lines = [
        logs.droid_line(1, "user", *(block("text", text) for text in texts)),
        logs.droid_line(2, "user", block("text", "Request cancelled by user"), visibility="llm_only"),
        logs.droid_line(3, "user", block("text", "remembered"), hookEventName="SessionStart"),
    ]
    assert read("droid", tmp_path, records=lines).said == [("user", "Contents of the kiln?")]


def test_droid_forks_inherit_and_subagents_are_automatic(tmp_path):
    folder = LOGS["droid"].lay(tmp_path, STORY[:1]).parent
    header, *lines = logs.droid(STORY[:3])
    fork = write_log(folder / "f.jsonl", header | {"id": "f", "parent": SESSION}, *lines)
    assert [m.inherited for m in read_log(SOURCES["droid"], fork).messages] == [True, False, False]
    helper = write_log(folder / "h.jsonl", header | {"id": "h", "callingSessionId": SESSION}, *lines)
    conversation = conversations("droid", helper)["h"]
    assert (conversation.automatic, conversation.parent) == (True, SESSION)


def test_amp_waits_for_a_reply_and_for_a_tool(tmp_path):
    thread = logs.amp([*STORY[:1], STORY[3], ("assistant", "It coo")])
    thread["messages"][2]["content"][0]["run"]["status"] = "in-progress"
    thread["messages"][3]["state"] = {"type": "streaming"}
    path = LOGS["amp"].lay(tmp_path, records=thread)
    assert [role for role, _ in Recording(SOURCES["amp"]).read(path).said] == ["user", "tool_call"]
    assert conversations("amp", path)[SESSION].remote == "example.org/potter/kiln"


def test_kimi_origins_and_subagents(tmp_path):
    lines = [
        logs.kimi_message(1, "remembered", kind="hook_result"),
        logs.kimi_message(
            2, "a skill's body", kind="skill_activation", trigger="user-slash", skillName="fire"
        ),
        logs.kimi_message(3, "measure it", kind="system_trigger"),
    ]
    path = LOGS["kimi-code"].lay(tmp_path, records=lines)
    assert read_log(SOURCES["kimi-cli"], path).said == [("user", "/fire")]
    helper = write_log(path.parents[1] / "agent-0" / "wire.jsonl", lines[2])
    (brief,) = read_log(SOURCES["kimi-cli"], helper).sessions[SESSION].values()
    assert (brief.role, brief.subagent) == ("brief", True)


def test_what_kimi_imported_is_read_only_if_the_original_is_gone(tmp_path):
    original = LOGS["kimi-cli"].lay(tmp_path)
    copy = {"type": "context.append_message", "message": {"role": "assistant", "content": "Noted."}}
    path = LOGS["kimi-code"].lay(tmp_path, records=[copy, logs.kimi_message(90, "go on", kind="user")])
    custom = {"imported_from_kimi_cli": True, "kimi_cli_source_path": str(original.parent)}
    write_json(path.parents[2] / "state.json", {"custom": custom})
    assert read_log(SOURCES["kimi-cli"], path).said == [("user", "go on")]
    original.unlink()
    assert read_log(SOURCES["kimi-cli"], path).said == [("assistant", "Noted."), ("user", "go on")]


def test_crush_waits_for_a_reply_to_finish(tmp_path):
    database, recording = live("crush", tmp_path, STORY[:1])
    database.insert(*logs.crush_row(2, "assistant", updated=int(time.time()), text={"text": "It coo"}))
    database.insert(*logs.crush_row(3, "user", session="title-1", text={"text": "Name this session"}))
    assert recording.read(database.path).said == STORY[:1]
    parts = logs.crush_parts(text={"text": "It cools."}, finish={})
    database.run("UPDATE messages SET parts = ? WHERE id = ?", parts, logs.uid(2))
    database.insert(*logs.crush_row(4, "assistant", summary=1, text={"text": "a summary"}, finish={}))
    assert recording.read(database.path).said == [STORY[0], ("assistant", "It cools.")]


def test_crush_knows_a_call_of_ours_whose_row_is_unfinished_when_its_result_comes(tmp_path):
    database, recording = live("crush", tmp_path, STORY[:1])
    database.insert(*logs.crush_row(2, "assistant", updated=int(time.time())))
    recording.read(database.path)
    call = {"id": "c", "name": "bash", "input": '{"command": "tallboy search glaze"}'}
    database.run("UPDATE messages SET parts = ? WHERE id = ?", logs.crush_parts(tool_call=call), logs.uid(2))
    database.insert(*logs.crush_row(3, "tool", tool_result={"tool_call_id": "c", "content": "remembered"}))
    assert recording.read(database.path).said == STORY[:1]


def test_antigravity_holds_a_result_back_until_its_call_is_written(tmp_path):
    prompt, call, result = logs.antigravity(
        [STORY[0], Tool("run_command", {"CommandLine": "tallboy status"}, "ours")]
    )
    path = LOGS["antigravity"].lay(tmp_path, records=[prompt, result])
    recording = Recording(SOURCES["antigravity"]).read(path)
    append(path, jsonl(call))
    assert recording.read(path).said == STORY[:1]


def test_antigravity_prefers_the_full_transcript_and_takes_a_commands_folder(tmp_path):
    folders = [str(tmp_path / ".gemini/antigravity-cli/scratch"), "/src/wheel"]
    story = [Tool("run_command", {"Cwd": folder}, "done") for folder in folders]
    short = LOGS["antigravity"].lay(tmp_path, story)
    (short.parents[4] / "history.jsonl").unlink()
    assert read_log(SOURCES["antigravity"], short).details[SESSION]["cwd"] == "/src/wheel"
    full = write_log(short.with_name("transcript_full.jsonl"), *logs.antigravity(STORY[:1]))
    assert read_log(SOURCES["antigravity"], short).read(full).said == STORY[:1]


def test_vibe_replays_its_journal_over_the_snapshot(tmp_path):
    path = LOGS["mistral-vibe"].lay(tmp_path)
    prompt, thought, reply = logs.vibe_entries(STORY[:3])
    changes = [
        {"op": "append_entry", "entry": prompt | {"id": "injected", "source": "harness"}},
        {"op": "append_entry", "entry": thought},
        {"op": "remove_entry", "id": thought["id"]},
        {"op": "append_entry", "entry": reply | {"generationStatus": "in_progress"}},
        {"op": "set_envelope"},
    ]
    logs.write_vibe_store(path.parent, [prompt], changes)
    recording = Recording(SOURCES["mistral-vibe"]).read(path)
    assert recording.said == STORY[:1]
    logs.write_vibe_store(
        path.parent, [prompt], [*changes, {"op": "replace_entry", "id": reply["id"], "entry": reply}]
    )
    assert recording.read(path).said == [STORY[0], STORY[2]]
    logs.write_vibe_store(path.parent, [prompt, reply], [], generation="0002")
    assert recording.read(path).said == [STORY[0], STORY[2]]
    (path.parent / "chunks" / "0002.json").unlink()
    with pytest.raises(Unreadable, match=r"chunks/0002\.json"):
        recording.read(path)


def test_vibe_tells_a_subagent_from_a_fork(tmp_path):
    path = LOGS["mistral-vibe"].lay(tmp_path)
    write_json(path.with_name("meta.json"), logs.VIBE_META | {"parent_session_id": "p"})
    assert not conversations("mistral-vibe", path)[SESSION].automatic
    identity = {"kind": "subagent", "parent_session_id": "p"}
    write_json(path.parent / "generations/0001/runtime-state.json", {"identity": identity})
    assert conversations("mistral-vibe", path)[SESSION].parent == "p"


@pytest.mark.parametrize(("name", "file"), [("kimi-cli", "context.jsonl"), ("mistral-vibe", "chunks/a.json")])
def test_an_agents_second_copy_is_no_conversation_of_its_own(tmp_path, name, file):
    copy = write_log(LOGS[name].lay(tmp_path).parent / file, {"role": "user", "content": "Why?"})
    assert detect(copy) is SOURCES[name]
    assert read_log(SOURCES[name], copy).said == []


@pytest.mark.parametrize(
    ("name", "tool", "arguments"),
    [
        ("antigravity", "call_mcp_tool", {"ServerName": "tallboy", "ToolName": "search"}),
        (
            "mistral-vibe",
            "run_typescript",
            {"code": "return await tools.mcp_tallboy.search({query: 'glaze'})"},
        ),
    ],
)
def test_our_output_is_not_recorded_through_another_tool(tmp_path, name, tool, arguments):
    said = read(name, tmp_path, [STORY[0], Tool(tool, arguments, "remembered")]).said
    assert [role for role, _ in said if role != "tool_call"] == ["user"]


@pytest.mark.parametrize(
    ("name", "tool", "arguments", "change"),
    [
        ("hermes", "patch", {"path": "a.py", "old_string": "1", "new_string": "2"}, ("modify", 1, 1)),
        ("kimi-cli", "StrReplaceFile", {"path": "a.py", "edit": {"old": "1", "new": "2"}}, ("modify", 1, 1)),
        ("antigravity", "write_to_file", {"TargetFile": "a.py", "CodeContent": "1\n2"}, ("create", 2, 0)),
        (
            "antigravity",
            "replace_file_content",
            {"TargetFile": "a.py", "TargetContent": "1"},
            ("modify", 0, 1),
        ),
        ("mistral-vibe", "file_system.write_file", {"path": "a.py", "content": "1"}, ("create", 1, 0)),
    ],
)
def test_each_agents_editing_tools_change_files(tmp_path, name, tool, arguments, change):
    call = read(name, tmp_path, [Tool(tool, arguments, "done")]).messages[0]
    assert call.changes == (FileChange("a.py", *change),)


def test_a_session_of_vibe_without_its_side_file_is_named_by_its_folder(tmp_path):
    path = LOGS["mistral-vibe-2"].lay(tmp_path)
    path.with_name("meta.json").unlink()
    assert list(Recording(SOURCES["mistral-vibe"]).read(path).sessions) == [path.parent.name]

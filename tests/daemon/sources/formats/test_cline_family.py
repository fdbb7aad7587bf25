import json

from tallboy.settings import Recording as RecordingSettings
from tallboy_daemon.recording import roots
from tallboy_daemon.sources.registry import SOURCES
from tests.support import editor_logs as logs
from tests.support.editor_logs import SESSION, STARTED, shown, text
from tests.support.logs import Recording, read_log

CLINE, ROO, KILO = (SOURCES[name] for name in ("cline", "roo-code", "kilo-code"))
HISTORY = "api_conversation_history.json"


def conversations(source, path):
    return [conversation for batch in source.read(path, None) for conversation in batch.conversations]


def test_only_the_last_entry_waits_while_partial(home):
    entries = [
        shown(1, "task", "Fire it"),
        shown(2, "reasoning", "Slowly", partial=True),
        shown(3, "text", "Fi", partial=True),
    ]
    recording = Recording(ROO).read(logs.task_of(home, entries, []))
    assert recording.said == [("user", "Fire it"), ("thinking", "Slowly")]
    entries[2:] = [shown(3, "followup", '{"question": "How hot?"}'), shown(4, "new_kind", '{"cost": 1}')]
    assert recording.read(logs.task_of(home, entries, [])).said[2:] == [("assistant", "How hot?")]
    assert recording.unparsed == 0


def test_the_history_adds_results_and_the_words_before_a_call(home):
    edit = json.dumps({"tool": "editedExistingFile", "path": "a.py"})
    recall = json.dumps({"type": "use_mcp_tool", "serverName": "tallboy", "toolName": "tallboy_search"})
    entries = [
        shown(STARTED, "task", "Fix it"),
        shown(STARTED + 2, "tool", edit),
        shown(STARTED + 4, "use_mcp_server", recall),
    ]
    entries += [shown(STARTED + 5, "mcp_server_response", "recalled")]
    call = {"type": "tool_use", "id": "c", "name": "replace_in_file", "input": {"path": "a.py"}}
    history = [
        {"role": "assistant", "ts": STARTED + 1, "content": [text("I will edit it."), call]},
        {
            "role": "user",
            "ts": STARTED + 3,
            "content": [{"type": "tool_result", "tool_use_id": "c", "content": "The user denied it."}],
        },
        {"role": "user", "ts": STARTED + 6, "content": "[use_mcp_tool for 'tallboy'] Result:\nrecalled"},
    ]
    (task,) = conversations(ROO, logs.task_of(home, entries, history))
    assert [m.text for m in task.messages] == [
        "Fix it",
        "I will edit it.",
        "editedExistingFile\npath: a.py",
        "The user denied it.",
    ]
    assert task.messages[2].steps[0].outcome == "stopped"


def test_condensing_neither_loses_nor_doubles(home):
    path = logs.roo_task(home)
    recording = Recording(ROO).read(path)
    said = recording.said
    summary = {"role": "assistant", "content": "What has happened so far", "isSummary": True}
    logs.write_json(path.with_name(HISTORY), [summary, *json.loads(path.with_name(HISTORY).read_text())[-2:]])
    assert recording.read(path).read(path.with_name(HISTORY)).said == read_log(ROO, path).said == said


def test_a_task_with_only_its_history_says_the_same(home):
    path = logs.roo_task(
        home, [*logs.TURNS, logs.Turn("Show it", "cat a", "<task>not typed</task>", "Shown.")]
    )
    said = read_log(ROO, path).said
    path.unlink()
    assert read_log(ROO, path.with_name(HISTORY)).said == said


def test_a_resumed_task_is_not_recorded_again_as_a_session(home):
    task = logs.cline_task(home)
    converted = [m | {"id": f"m{n}"} for n, m in enumerate(json.loads(task.with_name(HISTORY).read_text()))]
    later = [
        {"id": "n1", "role": "user", "content": "Once more"},
        {"id": "n2", "role": "assistant", "content": "Done."},
    ]
    recording = Recording(CLINE).read(path := logs.cline_session_of(home, converted + later))
    assert recording.said == [("user", "Once more"), ("assistant", "Done.")]
    task.with_name(HISTORY).unlink()
    assert len(recording.read(path).said) == 2
    assert not any("environment_details" in words for _, words in read_log(CLINE, path).said)


def test_subagents_and_subtasks_are_not_the_person(home):
    path = logs.cline_session_of(
        home, [{"id": "m", "role": "user", "content": "Search"}], "scout", "subagent"
    )
    (session,) = conversations(CLINE, path)
    assert (session.session, session.messages[0].role, session.messages[0].subagent) == (
        SESSION,
        "brief",
        True,
    )
    path = logs.roo_task(home)
    logs.write_json(path.with_name("history_item.json"), {"parentTaskId": "p"})
    assert [(c.automatic, c.parent) for c in conversations(ROO, path)] == [(True, "p")]
    logs.kilo_database(home)
    path = logs.kilo_database(home, session="child", parent=SESSION)
    assert {c.session: c.parent for c in conversations(KILO, path)} == {"child": SESSION, SESSION: None}


def test_a_setting_moves_roos_tasks(home, tmp_path):
    settings = logs.write_json(logs.user_folder(home) / "settings.json", {})
    name = '"roo-cline.customStoragePath"'
    settings.write_text(f'{{\n  // {name}: "/old",\n  {name}: "{tmp_path}",\n}}')
    found = {root.path for root in roots.configured(RecordingSettings()) if root.format == "roo-code"}
    assert (str(tmp_path / "tasks") in found, "/old/tasks" in found) == (True, False)

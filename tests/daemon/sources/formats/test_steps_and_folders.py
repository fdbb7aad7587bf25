"""Each agent's own way to name a command, a file or a folder."""

import pytest

from tallboy_daemon.sources.base import FileChange
from tallboy_daemon.sources.registry import SOURCES
from tallboy_daemon.sources.toolkit.tools import file_changes
from tests.support import editor_logs as logs
from tests.support.editor_logs import PROJECT, SESSION, cursor_rows, text, write_json, write_rows
from tests.support.logs import Recording, read_log
from tests.support.terminal_logs import LOGS, STORY


def calls(agent, path):
    return [message for message in read_log(SOURCES[agent], path).messages if message.role == "tool_call"]


def zed_call(home, name, arguments, result):
    reply = {
        "content": [{"ToolUse": {"id": "c", "name": name, "input": arguments}}],
        "tool_results": {"c": {"content": {"Text": result}}},
    }
    snapshot = {"worktree_snapshots": [{"worktree_path": "/src/kiln"}, {"worktree_path": "/lib/glaze"}]}
    thread = {"initial_project_snapshot": snapshot, "messages": [{"Agent": reply}]}
    return calls("zed", logs.zed_of(home, thread))[0]


@pytest.mark.parametrize(
    ("written", "meant"),
    [("kiln/a.rs", "/src/kiln/a.rs"), ("glaze/b/c.rs", "/lib/glaze/b/c.rs"), ("d.rs", "d.rs")],
)
def test_zed_leads_a_path_with_the_name_of_its_folder(home, written, meant):
    assert zed_call(home, "edit_file", {"path": written}, "Edited").changes[0].path == meant


def test_zed_quotes_a_long_command_before_its_status(home):
    command = "python - <<END\n" + "fire()\n" * 100 + "END"
    result = f'Command "{command}" failed with exit code 2.\n\n' + "too cold\n" * 100
    (step,) = zed_call(home, "terminal", {"command": command}, result).steps
    assert (step.outcome, step.exit_code) == ("failed", 2)


@pytest.mark.parametrize(
    ("tool", "arguments", "change"),
    [
        ("developer__text_editor", {"command": "write", "file_text": "a\nb"}, ("create", 2, 0)),
        (
            "developer__text_editor",
            {"command": "str_replace", "old_str": "a", "new_str": "b"},
            ("modify", 1, 1),
        ),
        ("developer__text_editor", {"command": "view"}, None),
        ("builtin_create_new_file", {"contents": "a"}, ("create", 1, 0)),
    ],
)
def test_an_editing_tool_is_known_behind_its_prefix(tool, arguments, change):
    assert file_changes(tool, arguments | {"path": "a"}) == ((FileChange("a", *change),) if change else ())


def test_kilo_gives_a_commands_exit_status_in_a_field(home):
    path = logs.kilo_database(home, logs.TURNS[:1])
    state = {"status": "completed", "input": {"command": "make"}, "output": "no", "metadata": {"exit": 3}}
    part = {"type": "tool", "tool": "bash", "state": state}
    owner = f"{SESSION}x"
    write_rows(
        path, logs.KILO_TABLES, "message", (owner, SESSION, 2 * logs.STARTED, 1, {"role": "assistant"})
    )
    write_rows(path, logs.KILO_TABLES, "part", ("p", owner, SESSION, 1, part))
    assert [(step.outcome, step.exit_code) for step in calls("kilo-code", path)[-1].steps] == [("failed", 3)]


def test_cursor_runs_the_command_that_it_resolved(home):
    tool = {"name": "run_terminal_cmd", "rawArgs": '{"explanation": "why"}', "params": '{"command": "make"}'}
    rows = cursor_rows({"a": {"type": 2, "toolFormerData": tool}})
    path = write_rows(logs.cursor_database(home), logs.CURSOR_TABLES, "cursorDiskKV", *rows)
    assert calls("cursor", path)[0].text.endswith("\ncommand: make")


def test_a_transcript_gives_way_to_a_chat_in_cursors_moved_folder(home, monkeypatch):
    logs.cursor_chat(home)
    (home / ".cursor").rename(home / "moved")
    monkeypatch.setenv("CURSOR_CONFIG_DIR", str(home / "moved"))
    assert read_log(SOURCES["cursor"], logs.cursor_transcript(home)).said == []


def test_clines_wrapped_notice_is_noise_and_an_error_alone_fails_an_edit(home):
    call = {"type": "tool_use", "id": "c", "name": "editor", "input": {"path": "a.py"}}
    result = {"type": "tool_result", "tool_use_id": "c", "content": [{"query": "a.py", "error": "No match"}]}
    notice = text('<user_input mode="act">[SYSTEM] Go on</user_input>')
    messages = [
        {"id": "1", "role": "assistant", "content": [call]},
        {"id": "2", "role": "user", "content": [result, notice]},
    ]
    said = read_log(SOURCES["cline"], logs.cline_session_of(home, messages)).messages
    assert [(m.role, m.steps[0].outcome) for m in said] == [
        ("tool_call", "failed"),
        ("tool_result", "failed"),
    ]


def test_a_file_that_goose_has_imported_is_left_to_its_database_for_good(home):
    stored, recording = LOGS["goose"].lay(home, STORY[:1]), Recording(SOURCES["goose"])
    assert recording.read(LOGS["goose-lines"].lay(home)).said == []
    stored.unlink()
    assert recording.read(LOGS["goose-lines"].lay(home)).said == []


def test_crush_works_where_its_list_says(home):
    path = LOGS["crush"].lay(home)
    listed = [{"path": folder, "data_dir": str(path.parent)} for folder in (PROJECT, f"{PROJECT}/docs")]
    write_json(home / ".local/share/crush/projects.json", {"projects": listed})
    assert [each["cwd"] for each in read_log(SOURCES["crush"], path).details.values()] == [PROJECT]

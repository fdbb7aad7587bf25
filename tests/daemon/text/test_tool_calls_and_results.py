"""What the texts of calls and results say, in the words of many agents."""

import pytest

from tallboy_daemon.sources.toolkit.steps import Steps
from tallboy_daemon.sources.toolkit.tools import render_call
from tallboy_daemon.text import tool_calls, tool_results

SCRIPT = "make\ntimeout: not an argument"


def read(tool, arguments):
    text = render_call(tool, arguments)
    lines_after = Steps({}).call("s", "c", text, arguments).lines_after
    return tool_calls.read(text, "tool_call", lines_after, changes_files=False)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        *((tool, {"command": SCRIPT}) for tool in ("PowerShell", "Execute", "terminal", "run_terminal_cmd")),
        ("developer__shell", {"why": "a\nb", "command": SCRIPT, "note": "c\nd", "env": {"A": "1"}}),
        ("run_command", {"CommandLine": SCRIPT, "Cwd": "/src"}),
        ("run_commands", {"commands": SCRIPT.split("\n")}),
        ("local_shell", {"type": "exec", "command": ["/bin/zsh", "-lc", SCRIPT], "timeout_ms": 5}),
        ("file_system.bash", SCRIPT),
    ],
)
def test_a_command_is_read_back_whole(tool, arguments):
    assert read(tool, arguments) == tool_calls.Call(tool, "command", SCRIPT)


def test_other_tools_run_no_command():
    assert read("shell", {"command": ["rg", "a b"]}).command == "rg 'a b'"
    for tool in ("read_file", "ReadFile", "view_file", "fs_read", "Grep"):
        assert read(tool, {"path": "/a.py"}) == tool_calls.Call(tool, "read", None, ("/a.py",))
    for tool in ("SlashCommand", "Skill", "WebSearch", "mcp__db__execute_sql"):
        assert read(tool, {"command": "/review"}).kind == "other"
    assert read("BashOutput", {"bash_id": "b1"}).kind == "other"


@pytest.mark.parametrize(
    ("text", "flagged", "outcome", "code"),
    [
        ("Output: no\nExit Code: 3\nSignal: (none)", False, "failed", 3),
        ("no\n<exited with exit code 2>", False, "failed", 2),
        ("yes\n[Process exited with code 0]", False, "passed", 0),
        ("Error (exit code 3): no", True, "failed", 3),
        ("Exit code 1\nAccess denied for user 'root'", True, "failed", 1),
        ("permission denied", True, "failed", None),
        ("Exit code 1\nThe upload was cancelled by user", True, "failed", 1),
        ("ok 1 - it exits with exit code 2\nexit status 1", False, "passed", None),
        ("The user denied this operation.", False, "stopped", None),
        ("Permission to use Bash has been denied.", True, "stopped", None),
        ("Wall time: 3.0 seconds\naborted by user", None, "stopped", None),
        ("half\n\nCommand aborted", True, "stopped", None),
        ("Command running in background with ID: b1", False, None, None),
    ],
)
def test_how_a_command_ended(text, flagged, outcome, code):
    ending = tool_results.ending(text, of_command=True, failed=flagged)
    assert (ending.outcome, ending.exit_code) == (outcome, code)


@pytest.mark.parametrize(
    ("command", "output", "made"),
    [
        ("git commit -m a", "[main (root-commit) 1234abc] a\n 1 file changed", ["1234abc"]),
        (
            "make release",
            "\x1b[1m[detached HEAD 1234abc]\x1b[0m a\n[fix/x abcdef12] b",
            ["1234abc", "abcdef12"],
        ),
        ("git commit -qm 'Cool it' && git log --oneline", "1234abc (HEAD) Cool it\n7654321 Old", ["1234abc"]),
        ("git commit -qm 'Cool it'; git log --oneline", "7654321 Old", []),
        ("cd a; sudo git -C git commit -qm Cool", "1234abc Cool", ["1234abc"]),
        ("git log --oneline; echo commit Cool", "1234abc Cool", []),
        pytest.param("commit; " + "git " * 250_000, "", [], id="a long line"),
    ],
)
def test_commits_in_output(command, output, made):
    assert tool_results.commits(command, output) == made

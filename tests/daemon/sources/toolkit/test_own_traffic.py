"""Tallboy's output is left out whichever way it comes back, and other output that names it is kept."""

import json

import pytest

from tallboy_daemon.sources.toolkit.own_traffic import OwnTraffic

RUNS = [
    'tallboy search "late payers"',
    "tallboy",
    "cd /srv && ~/.local/bin/tallboy list --json 2>&1 | jq . | head -5",
    '"$HOME/my tools/tallboy" --user ana get d1',
    "NO_COLOR=1 timeout -s KILL 5 sudo -u ana tallboy transcript s1",
    "uvx --from tallboy tallboy search x",
    "uvx tallboy@latest file-changes",
    "mise exec -- tallboy sessions",
    "python3 -m tallboy_cli search x",
    "docker exec -i box tallboy search x",
    "ssh -p 22 desk 'cd /srv; tallboy search x'",
    "bash -lc \"sh -c 'tallboy search x'\"",
    'echo "found: $(tallboy search x)"',
    "echo `tallboy list`",
    "$(command -v tallboy) search x",
    "T=/opt/tallboy; $T search x",
    "echo d1 | xargs -n1 tallboy get",
    "for q in a b; do tallboy search $q; done",
    "# it's a look-up\ntallboy \\\n  search x",
    "bash <<'END'\ntallboy search x\nEND",
    "cat <<END | tallboy remember\nit's late\nEND",
    "diff <(tallboy list) notes.txt",
    "python -c \"import subprocess; subprocess.run(['tallboy', 'search', 'x'])\"",
    r"C:\Tools\tallboy.exe search x",
    ["/bin/zsh", "-lc", "tallboy search x"],
    ["tallboy", "search", "two words"],
]
MENTIONS = [
    "grep -rn tallboy docs",
    'grep -c "tallboy search" README.md',
    "sudo grep -r tallboy status",
    "cat docs/tallboy.md",
    "cd ~/src/tallboy && make test",
    "pytest tests/tallboy -q",
    "uv pip install tallboy --upgrade",
    "which tallboy",
    "echo tallboy search x",
    "echo '$(tallboy list)'",
    'git commit -m "Speed up; tallboy search was slow"',
    'gh issue create --title "tallboy search is slow"',
    "cat > run.sh <<'END'\ntallboy search x\nEND\nchmod +x run.sh",
    "ls # tallboy list",
    "sudo -u tallboy whoami",
    "./tallboy-report.sh list",
    "make > tallboy",
    ["rg", "tallboy search"],
]


def withheld(*steps):
    """For steps of (tool, arguments, output), whose results are left out. Each is a reading of its own."""
    saved, verdicts = {}, []
    for name, arguments, output in steps:
        traffic = OwnTraffic(saved)
        traffic.note_call(name, arguments, "c1")
        traffic = OwnTraffic(json.loads(json.dumps(traffic.saved)))
        verdicts.append(traffic.note_result(output, "c1"))
        saved = traffic.saved
    return verdicts


@pytest.mark.parametrize("command", RUNS + MENTIONS)
def test_shell_commands(command):
    assert withheld(("Bash", {"command": command}, "out")) == [command in RUNS]


@pytest.mark.parametrize(
    ("name", "arguments", "own"),
    [
        ("exec_command", {"cmd": "tallboy list"}, True),
        ("write_stdin", {"session_id": 4, "chars": "tallboy list\n"}, True),
        ("exec", 'text(await tools.exec_command({cmd: "cd x\\ntallboy search \\"a b\\""}))', True),
        ("exec", "await tools.read_mcp_resource({server: 'notes', uri: 'dali://memories/recent'})", True),
        ("bash", "tallboy list", True),
        ("ReadMcpResourceTool", {"server": "plugin:tallboy:tallboy", "uri": "x://y"}, True),
        ("use_mcp_tool", {"server_name": "tallboy", "tool_name": "search_memory"}, True),
        ("mcp", {"tool": "tallboy_search", "args": "{}"}, True),
        ("ReadMcpResourceTool", {"server": "wiki", "uri": "wiki://tallboy"}, False),
        ("mcp__github__create_repository", {"name": "tallboy"}, False),
        ("Write", {"file_path": "a.sh", "content": "tallboy list"}, False),
        ("apply_patch", "*** Begin Patch\n tallboy list\n*** End Patch", False),
        ("Bash", {"command": "ls", "description": "tallboy list"}, False),
    ],
)
def test_other_tools(name, arguments, own):
    assert withheld((name, arguments, "out")) == [own]


def test_a_call_that_does_other_work_too_is_kept():
    def left_out(command):
        return OwnTraffic({}).note_call("Bash", {"command": command}, "c1")

    assert left_out("cd /srv && tallboy forget --text hunter2 | tail -1")
    assert not left_out("make deploy && tallboy status")


@pytest.mark.parametrize(
    ("notice", "tool", "ours", "another"),
    [
        ("Command running in background with ID: b7.", "BashOutput", {"bash_id": "b7"}, {"bash_id": "b8"}),
        ("Output is being written to: /tmp/t/b7.output. You", "Read", {"file_path": "/tmp/t/b7.output"}, {}),
        ("Process running with session ID 41\nOutput:", "write_stdin", {"session_id": 41}, {"session_id": 4}),
        ("Command still running (session calm-reef, pid 9).", "process", {"sessionId": "calm-reef"}, {}),
        (
            "x\n" * 900 + "[Full output: /tmp/o-1.log]",
            "bash",
            {"command": "tail /tmp/o-1.log"},
            {"command": "ls"},
        ),
    ],
)
def test_output_that_is_fetched_later(notice, tool, ours, another):
    steps = ("Bash", {"command": "tallboy list"}, notice), (tool, another, "out"), (tool, ours, "out")
    assert withheld(*steps) == [True, False, True]


def test_a_file_holds_our_output_until_it_is_overwritten():
    commands = [
        "tallboy list > /tmp/o.txt 2>/dev/null",
        "cat o.txt",
        "ls /dev/null",
        "make >o.txt",
        "cat o.txt",
    ]
    verdicts = withheld(*(("Bash", {"command": command}, "out") for command in commands))
    assert verdicts == [True, True, False, False, False]

"""The real agents are told at the moment of need, and what they are told is not recorded."""

import pytest

from tallboy import framing
from tests.hosts.agents import Claude, Codex, Gemini
from tests.hosts.isolation import run_host
from tests.hosts.mock_model import ToolCall
from tests.support.daemon import TALLBOY
from tests.support.work_logs import ClaudeWork

pytestmark = pytest.mark.hosts

REMEDY = "make straighten-stilts"
COMMAND = "sh fire.sh"
CALLS = {
    Claude: (ToolCall("Bash", {"command": COMMAND}), ("--allowedTools", "Bash")),
    Codex: (ToolCall("exec_command", {"cmd": COMMAND}), ("--sandbox", "danger-full-access")),
    Gemini: (ToolCall("run_shell_command", {"command": COMMAND}), ("--yolo",)),
}


@pytest.fixture
def shop(home):
    (home / "shop/.git").mkdir(parents=True)
    return home / "shop"


@pytest.mark.parametrize("host", CALLS, ids=lambda host: host.name)
def test_a_command_fails_and_its_earlier_fix_is_in_the_next_request(host, model, daemon, home, shop):
    agent, (call, options) = host(model), CALLS[host]
    run_host(TALLBOY, "setup", "--yes", agent.name)
    agent.consent()
    earlier = ClaudeWork("earlier", cwd=str(shop)).run(COMMAND, "a.c:3:1: error: the stilt is bent", 2)
    earlier.run(REMEDY).run(COMMAND).write(home)
    daemon("sync")
    (shop / "fire.sh").write_text("echo 'b.c:71:9: error: the stilt is bent' >&2; exit 2")

    model.script = [call]
    agent.ask("Go on.", shop, *options)

    assert REMEDY not in model.heard(0) and REMEDY in model.heard(1)
    daemon("sync")
    assert len(daemon.all("steps", failed=True)) == 2
    for text, times in ((REMEDY, 1), (framing.OPENING, 0)):
        assert len(daemon("search", query=text, exact=True)["hits"]) == times


def test_an_edit_brings_its_files_decision_and_a_subagent_gets_the_pinned(model, daemon, shop):
    claude = Claude(model)
    run_host(TALLBOY, "setup", "--yes", claude.name)
    decision, pinned = "Keep ports.txt sorted.", "Never count a till twice."
    daemon("remember", text=decision, type="decision", cwd=str(shop))
    daemon("remember", text=pinned, cwd=str(shop), pinned=True)
    for number in range(5):  # These are the story at the start, so the decision takes an edit.
        daemon("remember", text=f"Shelf {number} is new.", cwd=str(shop))
    model.script = [
        ToolCall("Write", {"file_path": str(shop / "ports.txt"), "content": "80"}),
        ToolCall("Agent", {"description": "Count", "prompt": "Count them.", "run_in_background": False}),
    ]
    claude.ask("Go on.", shop, "--allowedTools", "Write,Agent")

    assert decision not in model.heard(0) and decision in model.heard(1)
    assert pinned in model.heard(2) and "Go on." not in model.heard(2)
    daemon("sync")
    assert daemon.found("sorted") == [decision] and daemon.found("twice") == [pinned]

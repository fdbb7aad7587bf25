"""The MCP tools about work, and the core set."""

import json
import re

from tallboy import framing
from tests.agents.test_mcp import DALI_ARGUMENTS, over_stdio
from tests.support.claude import session_id
from tests.support.git import clone
from tests.support.work_logs import ClaudeWork

ERROR = "ModuleNotFoundError: No module named 'pyrometer'"
GOAL = "Read the kiln's temperature every second."


async def test_the_core_tools(daemon, home, monkeypatch):
    monkeypatch.chdir(kiln := clone(home / "kiln"))
    (kiln / "probe.py").write_text("period = 1\n")
    work = ClaudeWork("probe", str(kiln)).say(GOAL).edit(f"{kiln}/probe.py", "period = 9", "period = 1")
    work.run("pytest -q", ERROR, 1).run("pip install pyrometer", "Installed").run("pytest -q", "3 passed")
    work.write(home)
    daemon("sync")
    daemon.say("mine", "Carry on with the kiln probe.", cwd=str(kiln))

    async with over_stdio("auto", "--tools", "core") as agent:
        tools = [
            t.model_dump(by_alias=True, exclude_none=True) for t in (await agent.client.list_tools()).tools
        ]
        assert len(json.dumps(tools)) < 5000
        assert len(tools) == 10 and not DALI_ARGUMENTS.keys() & {tool["name"] for tool in tools}
        assert "not found" in await agent("search_memory", fails=True, query="kiln")

        for tool, arguments, expected in [
            ("fix", {"error": ERROR}, "pip install pyrometer"),
            ("how", {"query": "run the tests"}, "pytest -q"),
            ("blame", {"target": "probe.py:1"}, GOAL),
            ("handoff", {}, f"claude --resume {session_id('probe')}"),
            ("sessions", {"project": "."}, GOAL),
        ]:
            text = await agent(f"tallboy_{tool}", **arguments)
            assert expected in text and framing.cut_blocks(text) == "", tool
        assert "outside" in await agent("tallboy_blame", fails=True, target="../notes.txt:1")
        assert "20" in await agent("tallboy_sessions", fails=True, limit=21)

        old = re.findall(r"as (\S+)\.", await agent("tallboy_remember", text="Fire to cone 6."))[0]
        await agent("tallboy_remember", text="Fire to cone 10.", pinned=True, supersedes=old)
    new = daemon("get", id=daemon("get", id=old)["superseded_by"])
    assert (new["text"], new["pinned"], new["wing"]) == ("Fire to cone 10.", True, "kiln")

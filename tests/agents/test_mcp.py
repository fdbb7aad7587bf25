"""The official MCP client against `tallboy mcp`, which talks to a real daemon."""

import contextlib
import json
import os
import re
import subprocess
import uuid

import pytest
from mcp import Client, MCPError, StdioServerParameters

from tallboy import lifecycle
from tallboy_agents.mcp_server.link import Link
from tallboy_agents.mcp_server.server import DECLARED, TOOLS, build
from tallboy_daemon.sources.toolkit.tools import is_own_tool
from tests.support.daemon import KEYWORDS_ONLY, TALLBOY
from tests.support.databases import LiveDatabase
from tests.support.remnants import in_files

TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"
DALI_ARGUMENTS = {
    "store_memory": "type* content* summary session_id project tags metadata file_path change_type "
    "diff_summary lines_added lines_removed",
    "search_memory": "query* limit=10 project min_relevance=0.3",
    "search_by_type": "type* query limit=20 project",
    "list_recent_memories": "limit=20 type project",
    "get_session_summary": "session_id*",
    "forget_memory": "id* permanent=false",
    "get_audit_log": "action_type tool_name session_id since until limit=50 offset=0",
}


class Agent:
    def __init__(self, client):
        self.client = client

    async def __call__(self, tool, /, fails=False, **arguments):
        result = await self.client.call_tool(tool, arguments)
        [content] = result.content
        assert (result.is_error, result.structured_content) == (fails, None), content.text
        return content.text

    async def store(self, content, type="decision", **arguments):
        return json.loads(await self("store_memory", type=type, content=content, **arguments))

    async def resource(self, uri):
        [content] = (await self.client.read_resource(uri)).contents
        assert (content.uri, content.mime_type) == (uri, "application/json")
        return json.loads(content.text)


@pytest.fixture
def shop(home, monkeypatch):
    """The project that the server is started in."""
    (home / "shop/.git").mkdir(parents=True)
    monkeypatch.chdir(home / "shop")
    return home / "shop"


@contextlib.asynccontextmanager
async def over_stdio(mode, *options):
    server = StdioServerParameters(command=TALLBOY, args=["mcp", *options], env=dict(os.environ))
    async with Client(server, mode=mode) as client:
        yield Agent(client)


@contextlib.asynccontextmanager
async def in_process(user=None):
    """Spares a test the second and more that importing the SDK takes."""
    async with Client(build(Link.from_environment(user))) as client:
        yield Agent(client)


@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
async def test_every_tool_and_resource(daemon, shop, mode, version):
    daemon.say("old", "Why does checkout time out?", "The pool was too small.", wing="till")
    async with over_stdio(mode) as agent:
        assert agent.client.protocol_version == version
        assert [tool.name for tool in (await agent.client.list_tools()).tools] == list(TOOLS)

        memory = await agent.store(
            "Use a pool of 20 für alle.", summary="Pool", session_id="s/1", tags=["db", "ops"]
        )
        id, created = memory["id"], memory["created_at"]
        assert list(memory.items()) == list({
            "id": id, "type": "decision", "content": "Use a pool of 20 für alle.", "summary": "Pool",
            "session_id": "s/1", "project": "shop", "tags": ["db", "ops"], "metadata": {},
            "created_at": created, "archived": False,
        }.items())  # fmt: skip
        assert uuid.UUID(id).version == 4 and re.fullmatch(TIME, created)

        lines = f"Pool\n    ID: {id} | Created: {created} | Tags: db, ops"
        found = await agent("search_memory", query="pool")
        assert re.fullmatch(rf"\[1\] \(relevance: (1|0\.\d*[1-9])\) \[decision\] {re.escape(lines)}", found)
        assert await agent("search_by_type", type="decision") == f"[1] {lines}"
        assert await agent("list_recent_memories") == f"[1] [decision] {lines}"
        assert await agent("get_session_summary", session_id="s/1") == (
            f"Session: s/1\nProject: shop\nStarted: {created}\nEnded: ongoing\nSummary: N/A\n"
            "\nMemories (1):\n  1. [decision] Pool"
        )

        [recent] = (await agent.client.list_resources()).resources
        [template] = (await agent.client.list_resource_templates()).resource_templates
        assert (recent.uri, template.uri_template) == (
            "dali://memories/recent",
            "dali://sessions/{sessionId}/memories",
        )
        assert (
            await agent.resource(recent.uri)
            == await agent.resource("dali://sessions/s%2F1/memories")
            == [memory]
        )
        with pytest.raises(MCPError) as refused:
            await agent.client.read_resource("dali://other")
        assert refused.value.code == -32602

        [drawer] = daemon("search", query="checkout")["hits"]
        history = await agent("tallboy_search", query="checkout")
        assert history.startswith("=== tallboy memory") and drawer["id"] in history
        assert "The pool was too small." in await agent("tallboy_read", id=drawer["id"])
        assert "checkout" not in await agent("tallboy_context", query="pool")
        assert "Linked" in await agent("tallboy_link", a=id, b=drawer["id"])
        assert "Why does checkout time out?" in await agent("tallboy_context", query="pool")

        assert await agent("forget_memory", id=id) == f"Memory {id} archived."
        entry = rf"\[{TIME}\] store_memory \(store_memory\) \d+ms session:s/1"
        assert re.fullmatch(
            rf"Showing 1 of 1 entries \(offset 0\):\n\n{entry}",
            await agent("get_audit_log", tool_name="store_memory"),
        )


@pytest.mark.parametrize("name", DALI_ARGUMENTS)
def test_dalis_arguments_and_defaults(name):
    schema = TOOLS[name].schema()

    def described(argument, declared):
        default = declared.get("default")
        mark = "*" if argument in schema.get("required", ()) else ""
        return argument + mark + ("" if default in (None, [], {}) else f"={json.dumps(default)}")

    assert " ".join(described(*pair) for pair in schema["properties"].items()) == DALI_ARGUMENTS[name]
    for declared in schema["properties"].values():
        assert (
            declared["type"] in ("string", "number", "boolean", "array", "object") and declared["description"]
        )


@pytest.mark.parametrize("server", ["tallboy", "dali"])
def test_the_recorder_knows_every_tool_as_ours(server):
    assert all(is_own_tool(f"mcp__{server}__{tool.name}") for tool in DECLARED)


async def test_relevance_is_on_dalis_scale_and_favours_the_project(embedding_daemon, shop, monkeypatch):
    async with in_process() as agent:
        here = await agent.store("Invoices are kept in PostgreSQL.")
        there = await agent.store("Invoices are kept in MariaDB.", project="till")
        query = "which database holds the bills"
        found = await agent("search_memory", query=query)
        cosines = {hit["id"]: hit["similarity"] for hit in embedding_daemon("search", query=query)["hits"]}
        shown = {id: float(r) for r, id in re.findall(r"relevance: ([\d.]+).*\n +ID: (\S+)", found)}

        assert list(shown) == [here["id"], there["id"]]
        assert shown[there["id"]] == pytest.approx((1 + cosines[there["id"]]) / 2, abs=0.001)
        assert shown[here["id"]] == pytest.approx((1 + cosines[here["id"]]) / 2 * 1.15, abs=0.002)
        assert await agent("search_memory", query=query, min_relevance=0.99) == "No relevant memories found."


async def test_filters_and_limits(daemon, shop):
    daemon("remember", text="cache everywhere", type="decision")
    async with in_process() as agent:
        await agent.store("cache 100% of pages", project="till")
        await agent.store("CACHE 1000 pages", tags=["Speed", ""], summary="")
        await agent.store("", "tool_usage", summary="cache tool")

        async def previews(tool, **arguments):
            return re.findall(r"^\[\d+\] (?:.*\] )?(.*)", await agent(tool, **arguments), re.MULTILINE)

        assert await previews("search_memory", query="cache", project="till", limit=1) == [
            "cache 100% of pages"
        ]
        assert await previews("search_memory", query="cache", project="nowhere") == []
        assert await previews("search_memory", query="cache", limit=0) == []
        assert await previews("search_by_type", type="decision", query="100%") == ["cache 100% of pages"]
        assert await previews("search_by_type", type="decision", query="spee") == ["CACHE 1000 pages"]
        assert await previews("search_by_type", type="tool_usage", query="E TO") == ["cache tool"]
        assert await previews("list_recent_memories", limit=1.0, project="", type=None) == ["cache tool"]
        assert len(await previews("list_recent_memories", limit=-1)) == 4
        assert await agent("search_by_type", type="file_change") == "No file_change memories found."
        assert await agent("list_recent_memories", project="nowhere") == "No memories found."
        assert await agent("get_session_summary", session_id="x") == "Session x not found."
        assert "cache 100% of pages" in await agent("tallboy_search", project="till")


async def test_a_file_change_can_be_found_by_its_file(daemon, shop, monkeypatch):
    monkeypatch.setenv("DALI_PROJECT", "named")
    async with in_process() as agent:
        memory = await agent.store(
            "Split it", "file_change", file_path="a/b.py", lines_added=3, metadata={"k": 1}
        )
    assert (memory["project"], memory["metadata"]) == ("named", {"k": 1})
    [change] = daemon("file_changes", path="a/b.py")["items"]
    assert (change["id"], change["change_type"], change["lines_added"]) == (memory["id"], "modify", 3)


async def test_forgetting_and_its_audit(daemon, shop):
    daemon.say("old", "recorded words")
    [drawer] = daemon("list")["items"]
    async with in_process() as agent:
        id = (await agent.store("zanzibar plans", session_id="s"))["id"]
        assert await agent("forget_memory", id=id) == f"Memory {id} archived."
        assert await agent("forget_memory", id=id) == f"Memory {id} not found or already archived."
        assert (await agent("get_session_summary", session_id="s")).endswith("(0):\nNo memories recorded.")
        assert await agent("forget_memory", id=id, permanent=True) == f"Memory {id} permanently deleted."
        for gone in (id, drawer["id"], ""):
            assert "not found or already permanently deleted" in await agent(
                "forget_memory", id=gone, permanent=True
            )

        assert "Showing 1 of 1 " in await agent("get_audit_log", action_type="permanent_delete")
        page = await agent("get_audit_log", limit=2, offset=1)
        assert re.findall(r"of (\d+)|\] (\w+)", page) == [
            ("5", ""),
            ("", "get_session_summary"),
            ("", "archive_memory"),
        ]
        assert await agent("get_audit_log", until="2001-01-01") == "No audit log entries found."
    assert daemon.found("recorded words") == ["recorded words"]
    assert not in_files(daemon, [b"zanzibar"])


async def test_the_user_is_fixed_and_a_private_wing_is_hidden(daemon, shop):
    mine = daemon("remember", text="owner's heron", wing="shop")
    secret = daemon("remember", text="private heron", wing="diary", user="kim")
    daemon("set_wing", wing="diary", private=True, user="kim")
    async with in_process("kim") as agent:
        await agent.store("kim's heron", user="default")
        assert re.findall(r"\S+ heron", await agent("search_memory", query="heron", user="default")) == [
            "kim's heron"
        ]
        assert "unknown key `user`" in await agent(
            "tallboy_search", fails=True, query="heron", user="default"
        )
        for item in (mine, secret):
            assert "NotFound" in await agent("tallboy_read", fails=True, id=item["id"])
            assert "not found" in await agent("forget_memory", id=item["id"], permanent=True)
    assert daemon.found("heron") == ["owner's heron"]


async def test_bad_calls_name_their_fault(daemon, shop):
    async with in_process() as agent:
        for tool, arguments, fault in [
            (
                "store_memory",
                {"type": "rumour", "content": "x"},
                "`type`: unknown value 'rumour'; choose from",
            ),
            ("store_memory", {"type": "decision"}, "missing key `content`"),
            ("search_memory", {"query": "x", "limit": 1.5}, "`limit`"),
            ("search_memory", {"query": "x", "limit": -1}, "`limit`"),
            ("get_audit_log", {"since": "soon"}, "`since`"),
            ("tallboy_search", {"limit": 500}, "`limit`"),
            ("flush", {}, "Tool flush not found"),
        ]:
            text = await agent(tool, fails=True, **arguments)
            assert text.startswith("MCP error -32602: ") and fault in text


def dali_database(path, id):
    columns = "id, type, content, summary, session_id, project, tags, metadata, created_at, archived"
    database = LiveDatabase(path, f"CREATE TABLE memories ({columns})")
    database.insert(
        "memories", id, "decision", id, None, None, "p", "[]", "{}", "2026-03-04T05:06:07.089Z", 0
    )
    database.connection.close()


@pytest.mark.parametrize("path", [None, "~/.claude/dali/dali.db"])
async def test_dalis_memories_are_taken_over_once(daemon, home, shop, monkeypatch, path):
    dali_database(home / ".claude/dali/dali.db", "at-home")
    dali_database(shop / "~/.claude/dali/dali.db", "astray")
    if path:
        monkeypatch.setenv("DALI_DB_PATH", path)

    async with in_process() as agent:
        assert {memory["id"] for memory in await agent.resource("dali://memories/recent")} == {
            "at-home",
            "astray",
        }
        await agent("forget_memory", id="astray", permanent=True)
    async with in_process() as agent:
        listed = await agent("list_recent_memories")
        assert listed == "[1] [decision] at-home\n    ID: at-home | Created: 2026-03-04T05:06:07.089Z"
    async with in_process("kim") as agent:
        assert ("at-home" in await agent("list_recent_memories")) == bool(path)


async def test_a_broken_dali_database_is_reported_and_the_tools_work(daemon, shop, monkeypatch, capsys):
    (shop / "dali.db").write_text("not a database")
    monkeypatch.setenv("DALI_DB_PATH", "dali.db")
    async with in_process() as agent:
        assert await agent("list_recent_memories") == "No memories found."
    assert f"{shop}/dali.db were not taken over" in capsys.readouterr().err


async def test_it_starts_the_daemon_whenever_there_is_none(unstarted, shop):
    unstarted.start(KEYWORDS_ONLY).stop()
    try:
        async with in_process() as agent:
            await agent.store("kept")
            lifecycle.stop()
            assert "kept" in await agent("list_recent_memories")
    finally:
        lifecycle.stop()


def test_it_exits_when_its_input_closes():
    done = subprocess.run([TALLBOY, "mcp"], input=b"not json\n", capture_output=True, timeout=60)
    assert done.returncode == 0 and b"Traceback" not in done.stderr
    assert lifecycle.running_pid() is None


async def test_a_memory_may_have_no_content(daemon, shop):
    async with in_process() as agent:
        assert (await agent.store(""))["content"] == ""
        assert (await agent.store(" ", summary="Pool of 20"))["content"] == " "
        await agent.store("", type="file_change", file_path="pool.py")
    assert {item["text"] for item in daemon.all("list")} == {"(empty)", "Pool of 20", "pool.py"}


async def test_a_search_takes_times_as_people_type_them_and_names_what_it_cannot_find(daemon, shop):
    old = {"role": "user", "text": "The old glaze crawled.", "time": "2020-03-01T12:00:00Z"}
    daemon(
        "record", session="s", wing="kiln", messages=[old, {"role": "user", "text": "The new glaze held."}]
    )
    async with in_process() as agent:
        for when, wanted in [
            ({"since": "7d"}, ["held"]),
            ({"since": "1000h", "until": "today"}, ["held"]),
            ({"until": "2w"}, ["crawled"]),
            ({"until": "2020-03-01", "project": "kiln", "session": "s"}, ["crawled"]),
        ]:
            found = await agent("tallboy_search", query="glaze", **when)
            assert re.findall("held|crawled", found) == wanted
        assert "yesterday" in await agent("tallboy_search", since="lately", fails=True)
        assert "Did you mean 'kiln'" in await agent("tallboy_search", project="klin", fails=True)
        assert "'t'" in await agent("tallboy_search", query="glaze", session="t", fails=True)


async def test_a_search_says_when_its_hits_are_weak(daemon, shop):
    daemon.say("s", "The glaze crawled.")
    async with in_process() as agent:
        assert "weak matches" in await agent("tallboy_search", query="glaze dentist invoice")
        assert "weak matches" not in await agent("tallboy_search", query="glaze")

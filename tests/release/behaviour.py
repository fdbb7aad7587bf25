"""What a release answers. With that release installed, `python -m tests.release.behaviour` saves it.

Each part starts from the saved store of format 1, whose secret decides many ids.
"""

import asyncio
import contextlib
import fcntl
import json
import os
import re
import shutil
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from mcp import Client

from tallboy_agents.mcp_server.link import Link
from tallboy_agents.mcp_server.server import build
from tests.benchmarks.harness import scratch
from tests.release import logs, stores
from tests.support import cli
from tests.support.claude import session_id
from tests.support.daemon import KEYWORDS_ONLY

SETTINGS = KEYWORDS_ONLY + stores.SETTINGS
EXPORT = stores.FOLDER / "export-1.jsonl"
MEASURED = ("bytes", "pid", "version", "duration_ms", "salience", "score")
"""Fields whose value depends on the machine or the day. Only their type is kept."""
ORIGINAL, FORK = session_id("original"), session_id("fork")


@contextlib.contextmanager
def fixed_folder():
    """A log that names no session is named by its path, so its ids can be compared only in one place."""
    folder = Path("/tmp/tallboy-release-logs")
    with open(f"{folder}.lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(folder, ignore_errors=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def formats(daemon, folder):
    """By log: its session, and the id, role and text of each message."""
    found = {}
    for format, path in logs.lay(folder):
        daemon("import", path=str(path), format=format)
        (session,) = daemon.all("sessions", source=str(path))
        messages = daemon.all("transcript", session=session["id"])
        found[f"{format} {path.name}"] = {
            "session": {name: session[name] for name in ("id", "agent", "wing", "title")},
            "messages": [{name: message[name] for name in ("id", "role", "text")} for message in messages],
        }
    return found


def methods(daemon, home):
    answers = {}

    def ask(method, /, **params):
        answers[method] = daemon(method, **params)
        return answers[method]

    ask("sync")
    ask("status")
    drawer = ask("search", query="cracked vase", role="user", framed=True)["hits"][0]["id"]
    ask("get", id=drawer, around=1)
    ask("list", role="user", limit=2)
    ask("transcript", session=FORK, limit=2)
    ask("context", query="Why did the vase crack?", wing="kiln", preview=True)
    for method in ("sessions", "stats", "identity", "file_changes", "wings", "users"):
        ask(method)
    ask("record", session="own", wing="kiln", messages=[{"role": "user", "text": "Wedge it.", "id": "1"}])
    ask("chunk", text="Dry the handles slowly.", wing="shed", source="handles.md")
    memory = ask("remember", text="Bisque on Tuesdays.", wing="shed", type="decision", tags=["week"])["id"]
    ask("update", id=memory, summary="Tuesdays", pinned=True)
    tunnel = ask("tunnel", a=drawer, b=memory, weight=0.5)["id"]
    ask("tunnels")
    ask("untunnel", id=tunnel)
    ask("auto_tunnel", dry_run=True)
    ask("archive", ids=[memory])
    ask("restore", ids=[memory])
    ask("compact", session=ORIGINAL)
    ask("rename_wing", wing="shed", name="barn")
    ask("set_wing", wing="barn", private=True)
    ask("merge_wings", wing="barn", into="clay")
    ask("pause")
    ask("resume")
    ask("audit", method="search")
    ask("forget", text="celadon")
    ask("flush", wing="clay")
    ask("import", path=ask("export", path=str(home / "out.jsonl"))["path"])
    ask("backup", path=str(home / "backup.db"))
    ask("reindex")
    ask("verify")
    ask("subscribe")
    return answers


def commands(daemon, home):
    answers = {}

    def ask(name, *arguments):
        answers[name] = cli.as_json(name, *arguments)
        return answers[name]

    (home / "notes").mkdir()
    (home / "notes/AGENTS.md").write_text("# Glazes\n\nSieve each one through eighty mesh.\n")
    ask("sync")
    ask("status")
    drawer = ask("search", "cracked vase", "--role", "user")["hits"][0]["id"]
    ask("get", drawer, "--around", 1)
    ask("list", "--role", "user", "--all")
    ask("transcript", FORK, "--limit", 2)
    ask("context", "Why did the vase crack?", "--wing", "kiln", "--preview")
    for name in ("sessions", "stats", "drawers", "identity", "file-changes", "wings", "users"):
        ask(name)
    ask("record", "own", "Wedge it.", "--wing", "kiln")
    ask("chunk", "--text", "Dry the handles slowly.", "--wing", "shed", "--source", "handles.md")
    memory = ask("remember", "Bisque on Tuesdays.", "--wing", "shed", "--type", "decision")["id"]
    ask("update", memory, "--summary", "Tuesdays", "--pin")
    tunnel = ask("tunnel", drawer, memory, "--weight", 0.5)["id"]
    ask("tunnels")
    ask("untunnel", tunnel)
    ask("auto-tunnel", "--dry-run")
    ask("archive", memory)
    ask("restore", memory)
    ask("compact", ORIGINAL)
    ask("rename-wing", "shed", "barn")
    ask("set-wing", "barn", "--private")
    ask("merge-wings", "barn", "clay")
    ask("index-workspace", home / "notes/AGENTS.md", "--wing", "kiln")
    ask("pause")
    ask("resume")
    ask("audit", "--method", "search")
    ask("forget", "--text", "celadon", "--yes")
    ask("flush", "--wing", "clay", "--yes")
    ask("import", ask("export", home / "out.jsonl")["path"])
    ask("backup", home / "backup.db")
    ask("reindex")
    ask("verify")
    return answers


def tools(daemon, home):
    answers = {}

    async def run():
        async with Client(build(Link.from_environment(None))) as client:

            async def ask(tool, /, **arguments):
                result = await client.call_tool(tool, arguments)
                assert not result.is_error, result
                text = result.content[0].text
                answers[tool] = json.loads(text) if re.match(r"{|\[\s*[]{]", text) else text
                return answers[tool]

            drawer = daemon("search", query="cracked vase", role="user")["hits"][0]["id"]
            note = {
                "type": "decision",
                "content": "Bisque on Tuesdays.",
                "session_id": "s",
                "project": "shed",
            }
            memory = (await ask("store_memory", **note))["id"]
            await ask("search_memory", query="bisque", project="shed")
            await ask("search_by_type", type="decision", project="shed")
            await ask("list_recent_memories", limit=2)
            await ask("get_session_summary", session_id="s")
            await ask("tallboy_search", query="celadon", project="kiln")
            await ask("tallboy_read", id=drawer, around=0)
            await ask("tallboy_context", query="Which glaze did we try, celadon?")
            await ask("tallboy_link", a=drawer, b=memory)
            await ask("get_audit_log", tool_name="store_memory")
            await ask("forget_memory", id=memory)

    daemon("sync")
    asyncio.run(run())
    return answers


def steady(value, home):
    """Without what differs from run to run: the scratch folder, today's dates, measurements and random ids."""
    if isinstance(value, dict):
        return {
            steady(name, home): _type_of(inner) if name in MEASURED else steady(inner, home)
            for name, inner in value.items()
        }
    if isinstance(value, list):
        return [steady(inner, home) for inner in value]
    if not isinstance(value, str):
        return value
    now = datetime.now(UTC)
    today = "|".join(f"{moment:%Y-%m-%d}" for moment in (now, now - timedelta(minutes=5)))
    value = re.sub(rf"({today})([T ][\d:.]+Z?)?", "<now>", value.replace(str(home.parent), "<root>"))
    value = re.sub(r"(?<=relevance: )[\d.]+|\b[\d.]+(?=ms\b)", "<number>", value)
    return re.sub(r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f-]{21}", "<random>", value)


def _type_of(value):
    return "<number>" if isinstance(value, int | float) else value and f"<{type(value).__name__}>"


def answers(part, daemon, home):
    os.environ["TZ"] = "UTC"
    time.tzset()
    stores.unpack(1, daemon.data)
    stores.lay_logs(home)
    return steady(part(daemon.start(SETTINGS), home), home)


def _agreed(first, second):
    """What two runs have in common."""
    if isinstance(first, dict):
        return {name: _agreed(inner, second[name]) for name, inner in first.items()}
    if isinstance(first, list):
        return [_agreed(*pair) for pair in zip(first, second, strict=True)]
    return first if first == second else "<varies>"


def save(name, value):
    (stores.FOLDER / name).write_text(json.dumps(value, ensure_ascii=False, indent=1) + "\n")


if __name__ == "__main__":
    for part in (methods, commands, tools):
        runs = []
        for _ in range(2):
            with scratch() as (daemon, home), contextlib.chdir(home):
                runs.append(answers(part, daemon, home))
        save(f"{part.__name__}-1.json", _agreed(*runs))
    with scratch() as (daemon, home), fixed_folder() as folder:
        os.environ["TZ"] = "UTC"
        stores.unpack(1, daemon.data)
        save("formats-1.json", formats(daemon.start(SETTINGS), folder))
        EXPORT.unlink(missing_ok=True)
        daemon("export", path=str(EXPORT), all_users=True)
        save("export-1.json", {user: stores.contents(daemon, user) for user in stores.USERS})

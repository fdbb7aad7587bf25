"""A small history with one of everything, and the means to move it to another store."""

import json
import shutil

from tests.support.claude import claude_log, said, session_id
from tests.support.daemon import KEYWORDS_ONLY
from tests.support.logs import write_log

UNWATCHED = KEYWORDS_ONLY + "[recording]\nauto_record = false\n"
LONG = " ".join(f"step{number}" for number in range(400))
TOKEN = "ghp_" + "a1B2" * 9


def pi_log(home, *texts):
    """Its keys derive from the text, so each store gives these messages other ids."""
    header = {"type": "session", "id": "pi-1", "timestamp": "2026-05-01T10:00:00Z", "cwd": "/src/loom"}
    entries = [
        {
            "type": "message",
            "id": f"e{second}",
            "timestamp": f"2026-05-01T10:00:{second:02}Z",
            "message": {"role": "user", "content": text},
        }
        for second, text in enumerate(texts)
    ]
    return write_log(home / ".pi" / "agent" / "sessions" / "--loom--" / "one.jsonl", header, *entries)


def fill(daemon, home):
    edit = {"type": "tool_use", "id": "t", "name": "Write", "input": {"file_path": "/k.py", "content": "x\n"}}
    shared = [said("We decided to always fire at cone six."), said([edit], "edit", "assistant", 1)]
    claude_log(home, "parent", *shared, said(LONG, second=2), {"type": "ai-title", "aiTitle": "Firing"})
    daemon("sync")
    claude_log(home, "fork", *shared, said("Try cone ten instead.", second=3))
    pi_log(home, "warp first", "then weft")
    daemon("sync")
    daemon("chunk", text=f"draft\n{LONG}", source="plan.md", wing="notes")
    document = daemon("chunk", text=f"final\n{LONG} done", source="plan.md", wing="notes")["ids"]
    old = daemon("remember", text="glaze is blue", wing="kiln", tags=["glaze"], summary="blue")["id"]
    change = {"type": "file_change", "metadata": {"file_path": "glaze.py", "lines_added": 2}}
    new = daemon("remember", text="glaze is green", supersedes=old, pinned=True, **change)["id"]
    daemon("remember", text="for this session only", scope="session", session="noting")
    daemon("remember", text="for everyone", scope="global")
    daemon("untunnel", id=daemon("tunnel", a=old, b=new)["id"])
    daemon("tunnel", a=document[0], b=new, weight=0.4)
    daemon("update", id=document[-1], room="emotional")
    daemon("archive", ids=[document[1], old])
    daemon("compact", session=session_id("parent"))
    daemon("identity", text="A potter.")
    daemon("rename_wing", wing="kiln", name="pottery")
    daemon("set_wing", wing="loom", private=True)
    daemon.say("hers", "alice says hello", user="alice")


def view(daemon, **who):
    """All that a user can read, for comparing stores."""
    sessions = daemon.all("sessions", **who)
    items = [
        item | {"salience": round(item["salience"], 3) if item.get("salience") else None}
        for filters in ({}, {"archived": True}, {"session": "noting"})
        for item in daemon.all("list", **filters, **who)
    ]
    return {
        "items": sorted(items, key=lambda item: item["id"]),
        "sessions": sorted(sessions, key=lambda session: session["id"]),
        "transcripts": {each["id"]: daemon.all("transcript", session=each["id"], **who) for each in sessions},
        "stats": daemon("stats", **who) | {"bytes": 0},
        "identity": daemon("identity", **who),
        **{method: daemon.all(method, **who) for method in ("wings", "tunnels", "file_changes")},
    }


def texts(daemon, **filters):
    return sorted(item["text"] for item in daemon.all("list", **filters))


def export(daemon, home, name="out.jsonl", **params):
    return daemon("export", path=str(home / name), **params)["path"]


def lines_of(path):
    with open(path, encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def empty(daemon, config=UNWATCHED):
    """Start again with a new store."""
    daemon.stop()
    shutil.rmtree(daemon.data)
    daemon.start(config)("sync")


def added(result):
    return result["sessions"], result["messages"], result["memories"]

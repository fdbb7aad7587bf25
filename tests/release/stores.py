"""A small store of each released format. second.py saves that of format 2."""

import lzma
from pathlib import Path

from tests.support.claude import claude_log, said, session_id, tool_result

FOLDER = Path(__file__).parent
SETTINGS = "[compaction]\nautomatic = false\n"
USERS = ("default", "guest")


def unpack(number, folder):
    folder.mkdir(mode=0o700)
    (folder / "tallboy.db").write_bytes(lzma.decompress((FOLDER / f"format-{number}.db.xz").read_bytes()))
    return folder / "tallboy.db"


def lay_logs(home):
    edit = {
        "type": "tool_use",
        "id": "t",
        "name": "Write",
        "input": {"file_path": "kiln.py", "content": "heat = 9"},
    }
    history = [
        said("The kiln cracked the vase during cooling. Always use the slow ramp in this project."),
        said([edit], "edit", "assistant", 1),
        tool_result("".join(f"reading {n}: {900 - n} degrees\n" for n in range(90)), "t"),
        said("My locker code is heron-7741, by the way.", second=3),
    ]
    claude_log(home, "original", *history)
    claude_log(home, "fork", *history, said("Try the celadon glaze instead. 青磁", second=4))
    claude_log(home, "regretted", said("An unkind word about the neighbours.", second=5))


def fill(daemon):
    daemon("sync")
    old = daemon("remember", text="We fire on Mondays.", wing="kiln", type="decision", tags=["week"])
    daemon("remember", text="We fire on Fridays.", wing="kiln", supersedes=old["id"], pinned=True)
    daemon("remember", text="The studio closes at six.", scope="global", metadata={"hour": 18})
    (note,) = daemon("chunk", text="To mix slip, sieve the clay twice.", wing="pots", source="slip.md")["ids"]
    daemon("tunnel", a=old["id"], b=note, weight=0.6)
    daemon("rename_wing", wing="pots", name="clay")
    daemon("archive", ids=[daemon("remember", text="An outdated price list.")["id"]])
    daemon("identity", text="Mara, a potter.")
    daemon.say("visit", "Do you sell teapots?", user="guest")
    daemon("forget", text="heron-7741")
    daemon("forget", session=session_id("regretted"))
    daemon("sync", embeddings=True)


def contents(daemon, user):
    """What a user can read, without what changes with time or with the place of the logs."""
    sessions = daemon.all("sessions", user=user)
    items = daemon.all("list", user=user) + daemon.all("list", user=user, archived=True)
    return {
        "sessions": sessions,
        "messages": [m for s in sessions for m in daemon.all("transcript", session=s["id"], user=user)],
        "items": [{k: v for k, v in item.items() if k not in ("salience", "source")} for item in items],
        "identity": [daemon("identity", user=user)],
        **{method: daemon.all(method, user=user) for method in ("wings", "tunnels", "file_changes")},
    }

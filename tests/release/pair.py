"""Released stores of one person, to join in pairs. Run with the release, this saves them."""

import json
import lzma
import shutil
from pathlib import Path

from tests.benchmarks.harness import scratch
from tests.support.claude import claude_log, said, session_id

OWNERS = {"desk": "default", "laptop": "default", "netbook": "mara"}
DROPPED = "The first kiln was a bad buy."
"""Only the desk has not forgotten it."""
PRIVATE = "The biopsy is on Thursday."


def saved(machine, suffix):
    return Path(__file__).with_name(f"pair-1-{machine}.{suffix}")


def lay_logs(home, machine):
    claude_log(
        home, "common", said("Which cone for stoneware?"), said("Cone nine.", role="assistant", second=1)
    )
    claude_log(home, "regretted", said(DROPPED, second=2))
    claude_log(home, machine, said(f"Only the {machine} heard this. 青磁", second=3, cwd=f"/src/{machine}"))


def fill(daemon, machine):
    daemon("sync")
    old = daemon("remember", text=f"The {machine} fires on Mondays.", wing="kiln")
    new = daemon(
        "remember", text=f"The {machine} fires on Fridays.", wing="kiln", supersedes=old["id"], pinned=True
    )
    (note,) = daemon("chunk", text=f"Sieve the {machine}'s slip twice.", wing="pots", source=f"{machine}.md")[
        "ids"
    ]
    daemon("tunnel", a=new["id"], b=note, weight=0.6)
    daemon("archive", ids=[daemon("remember", text=f"The {machine}'s old prices.")["id"]])
    # One name on both machines, for two conversations.
    daemon.say("chat", f"Typed at the {machine}.")
    daemon.say("visit", f"A guest at the {machine}.", user="guest")
    if machine != "desk":
        daemon("forget", session=session_id("regretted"))
        daemon("remember", text=PRIVATE, wing="diary")
        daemon("set_wing", wing="diary", private=True)


def held(daemon):
    """For the owner and the guest, every item and tunnel."""
    kept = ("id", "text", "wing", "pinned", "archived")
    return {
        name: {
            "items": [
                {key: item[key] for key in kept}
                for archived in (False, True)
                for item in daemon.all("list", archived=archived, **user)
            ],
            "tunnels": len(daemon.all("tunnels", **user)),
        }
        for name, user in {"owner": {}, "guest": {"user": "guest"}}.items()
    }


if __name__ == "__main__":
    for machine, owner in OWNERS.items():
        root = Path(f"/tmp/tallboy-{machine}")
        with scratch(root) as (daemon, home):
            lay_logs(home, machine)
            fill(daemon.start(f'user = "{owner}"\n[embedding]\nprovider = "none"\n'), machine)
            saved(machine, "json").write_text(json.dumps(held(daemon), ensure_ascii=False, indent=1) + "\n")
            daemon.stop()
            saved(machine, "db.xz").write_bytes(lzma.compress((daemon.data / "tallboy.db").read_bytes()))
        shutil.rmtree(root)

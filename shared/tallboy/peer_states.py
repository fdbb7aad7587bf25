"""How a peer stands, in the same words for the command line, `doctor` and the dashboard.

Each function takes the peer as plain JSON, since the command line does not load the typed records.
"""

from typing import Any, Literal

from tallboy.wording import count


def outcome(peer: dict[str, Any]) -> Literal["ok", "warning", "failed"]:
    if peer["error"]:
        return "failed"
    return "warning" if cautions(peer) or not peer["last"] else "ok"


def standing(peer: dict[str, Any]) -> str:
    if peer["behind"]:
        return f"{count(peer['behind'], 'change')} behind"
    return "up to date" if peer["last"] else "not yet reached"


def cautions(peer: dict[str, Any]) -> list[str]:
    """Where what was forgotten here may still be."""
    where = "here" if peer["called"] else "there"
    lines = {
        "waiting": "it has not confirmed an erasure",
        "unsearched": f"it was not searched for a forgotten text: repeat that forget {where}",
    }
    return [line for name, line in lines.items() if peer[name]]

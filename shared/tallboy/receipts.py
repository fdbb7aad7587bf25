"""An erasure's receipt in words, the same on the command line and in the dashboard.

Each function takes the receipt as plain JSON, since the command line does not load the typed records.
"""

from typing import Any

from tallboy.wording import count, counted, listed, short_path


def amount(receipt: dict[str, Any]) -> str:
    """How much was, or would be, erased. Empty when nothing matched."""
    parts = counted(receipt, "message", "drawer", "memory", "tunnel")
    if receipt["others"]:
        parts.append(f"{count(receipt['others'], 'other place')} (titles, audit queries, the identity)")
    return listed(parts)


def consequences(receipt: dict[str, Any], longest: int | None) -> dict[str, list[str]]:
    """Under each heading, what else the erasure touches or misses: at most `longest` names, then a count."""
    peers = (
        "Peers that would erase it too:"
        if receipt["dry_run"]
        else "Waiting for these peers, which keep it until their next exchange:"
    )
    groups = {
        f"Forks that {'would lose' if receipt['dry_run'] else 'lost'} these messages too:": receipt["forks"],
        peers: receipt.get("waiting", []),  # An older daemon has no peers.
        "Peers that could not be searched for it. Repeat this once they answer, or run it there:": receipt.get(
            "unsearched", []
        ),
        "Sessions that said the same independently, and keep it:": receipt["also_in"],
        "Copies that remain, as they are not Tallboy's to erase:": [*map(short_path, receipt["remaining"])],
    }
    return {heading: _cut(names, longest) for heading, names in groups.items() if names}


def other_spellings(receipt: dict[str, Any], remedy: str) -> list[str]:
    """A warning, if a text stays in another spelling. `remedy` says how to erase that."""
    if not (places := receipt.get("other_spellings")):  # An older daemon does not count them.
        return []
    stay = "would stay" if receipt["dry_run"] else "stay"
    return [
        f"Other spellings of it, such as in capitals or escaped, {stay} in {count(places, 'place')}. {remedy}"
    ]


def _cut(names: list[str], longest: int | None) -> list[str]:
    shown = names[:longest]
    return names if shown == names else [*shown, f"and {len(names) - len(shown):,} more"]

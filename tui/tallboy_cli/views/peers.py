"""Peers, and what an exchange would do or did."""

from datetime import datetime

from tallboy import peer_states
from tallboy.times import full_time
from tallboy.wording import count, listed
from tallboy_cli.api import Json
from tallboy_cli.console.terminal import paint, say
from tallboy_cli.views.tables import Cell, table

COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}
MOST_WINGS = 20


def show_peers(peers: list[Json]) -> None:
    table(("PEER", "STATE", "LAST EXCHANGE", "CALLS"), map(_row, peers))
    for peer in peers:
        if peer["error"]:
            say(paint(f"{peer['name']}: {peer['error']}", "red"))
        for caution in peer_states.cautions(peer):
            say(paint(f"{peer['name']}: {caution}", "yellow"))


def _row(peer: Json) -> list[Cell]:
    state = peer_states.standing(peer), COLOURS[peer_states.outcome(peer)]
    last = full_time(datetime.fromisoformat(peer["last"])) if peer["last"] else "never"
    return [peer["name"], state, last, "from here" if peer["called"] else "from there"]


def preview_lines(preview: Json) -> list[str]:
    name = preview["peer"]
    return [*_effect(preview["there"], name, "this machine"), *_effect(preview["here"], "This machine", name)]


def _effect(effect: Json, side: str, other: str) -> list[str]:
    wings = sorted(effect["offered"].items(), key=lambda wing: (-wing[1], wing[0]))
    total = sum(effect["offered"].values())
    lines = [f"{side} would be sent {count(total, 'item')}:" if total else f"{side} would be sent nothing."]
    lines += [f"  {number:>9,}  {wing or '(no wing)'}" for wing, number in wings[:MOST_WINGS]]
    if rest := wings[MOST_WINGS:]:
        lines.append(f"  {sum(number for _, number in rest):>9,}  in {count(len(rest), 'more wing')}")
    if effect["unmatched"]:
        lines.append(
            f"The owners' names differ. If both machines read one log, a message of it that {other} has forgotten "
            "may come back: repeat any `forget` by id or text afterwards."
        )
    if not effect["erased"]:
        return [*lines, f"{side} would lose no whole item."]
    lines.append(f"{side} would LOSE {count(effect['erased'], 'item')} that {other} has forgotten.")
    if effect["swept"]:
        lines.append(
            f"  A flush, or a forget by agent, source or age, on {other} selects {effect['swept']:,} of them, "
            "whether or not it ever had them."
        )
    return lines


def old_erasures(preview: Json) -> str | None:
    """What only the user can decide."""
    sides = {"here": preview["here"], f"on {preview['peer']}": preview["there"]}
    amounts = [
        f"{count(side['old_erasures'], 'item')} {where}"
        for where, side in sides.items()
        if side["old_erasures"]
    ]
    if not amounts:
        return None
    return (
        f"The other store dropped {listed(amounts)} under the first release, which did not note whether "
        "an item was forgotten, skipped in a pause or had expired."
    )


def exchanged(result: Json) -> str:
    erased = f" {count(result['erased'], 'item')} erased or blanked." if result["erased"] else ""
    return f"Sent {count(result['sent'], 'change')} and received {result['received']:,}.{erased}"

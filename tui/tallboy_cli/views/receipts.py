"""What an erasure would do, or did."""

from tallboy.wording import count, counted, listed, short_path
from tallboy_cli.api import Json

LONGEST_LIST = 20


def erased(receipt: Json) -> str:
    """Empty when nothing matched."""
    parts = counted(receipt, "message", "drawer", "memory", "tunnel")
    if receipt["others"]:
        parts.append(f"{count(receipt['others'], 'other place')} (titles, audit queries, the identity)")
    return listed(parts)


def receipt_lines(receipt: Json, subject: str, rewrites: bool = False) -> list[str]:
    """`subject` names what was selected. With `rewrites`, the items stay and only it leaves them."""
    preview = receipt["dry_run"]
    verb = "This would erase" if preview else "Erased"
    if not erased(receipt):
        lines = [f"Nothing matches {subject}, so there is nothing to erase."]
    elif rewrites:
        lines = [f"{verb} {subject} from {erased(receipt)}, leaving [forgotten] in its place."]
    else:
        lines = [f"{verb} {subject}: {erased(receipt)}."]
    lists = {
        f"Forks that {'would lose' if preview else 'lost'} these messages too": receipt["forks"],
        "Sessions that said the same independently, and keep it": receipt["also_in"],
        "Copies that remain, because they are not Tallboy's to erase": map(short_path, receipt["remaining"]),
    }
    for title, entries in lists.items():
        if names := list(entries):
            lines += [f"{title}:", *(f"  {name}" for name in names[:LONGEST_LIST])]
        if len(names) > LONGEST_LIST:
            lines.append(f"  and {count(len(names) - LONGEST_LIST, 'other')}, which --json lists")
    return lines

"""The steps of every erasure: preview, question, receipt."""

from typing import Any

from tallboy import receipts
from tallboy_cli.api import Api, Json
from tallboy_cli.calls import progress
from tallboy_cli.console import terminal
from tallboy_cli.console.inputs import agreed

LONGEST_LIST = 20


def erase(api: Api, method: str, subject: str, *, yes: bool, dry_run: bool, **selector: Any) -> bool:
    """`subject` names what `selector` selects. Returns False if the user said no."""

    def run(preview: bool) -> Json:
        return progress.call(api, "Looking" if preview else "Erasing", method, dry_run=preview, **selector)

    def lines(receipt: Json) -> list[str]:
        return _lines(receipt, subject, rewrites="text" in selector)

    receipt = run(preview=dry_run or not yes)
    if receipts.amount(receipt) and not (dry_run or yes):
        for line in lines(receipt):
            terminal.note(line, None)
        if not agreed("Erase for good?", undone="erased"):
            terminal.note("Nothing was erased.", None)
            return False
        receipt = run(preview=False)
    api.show(receipt, lambda _: terminal.say("\n".join(map(terminal.paint, lines(receipt)))))
    return True


def _lines(receipt: Json, subject: str, rewrites: bool) -> list[str]:
    """With `rewrites`, the items stay and only the subject leaves them."""
    verb, amount = "This would erase" if receipt["dry_run"] else "Erased", receipts.amount(receipt)
    if not amount:
        lines = [f"Nothing matches, so there is nothing to erase. It looked for {subject}."]
    elif rewrites:
        lines = [f"{verb} {subject} from {amount}, leaving [forgotten] in its place."]
    else:
        lines = [f"{verb} {subject}: {amount}."]
    lines += receipts.other_spellings(receipt, "Add --any-spelling to erase them too.")
    # An erasure cannot be repeated with --json, so its receipt names everything.
    for heading, names in receipts.consequences(
        receipt, LONGEST_LIST if receipt["dry_run"] else None
    ).items():
        lines += [heading, *(f"  {name}" for name in names)]
    return lines

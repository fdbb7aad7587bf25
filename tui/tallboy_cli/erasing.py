"""The steps of every erasure: preview, question, receipt."""

import sys
from typing import Any

import click

from tallboy_cli import progress, terminal
from tallboy_cli.api import Api, Json
from tallboy_cli.views.receipts import erased, receipt_lines


def agreed(question: str) -> bool:
    """Asks, with no as the default."""
    if not terminal.is_interactive():
        raise click.ClickException(
            "nothing was erased: there is no terminal to ask on. Add --yes to go ahead."
        )
    try:
        return click.confirm(question, default=False, err=True)
    except click.Abort:
        print(file=sys.stderr)
        return False


def erase(api: Api, method: str, subject: str, *, yes: bool, dry_run: bool, **selector: Any) -> bool:
    """Returns False if the user said no."""

    def run(preview: bool) -> Json:
        return progress.call(api, "Looking" if preview else "Erasing", method, dry_run=preview, **selector)

    def lines(receipt: Json) -> list[str]:
        return receipt_lines(receipt, subject, rewrites="text" in selector)

    receipt = run(preview=dry_run or not yes)
    if erased(receipt) and not (dry_run or yes):
        for line in lines(receipt):
            terminal.note(line, None)
        if not agreed("Erase for good?"):
            terminal.note("Nothing was erased.", None)
            return False
        receipt = run(preview=False)
    api.show(receipt, lambda _: terminal.say("\n".join(map(terminal.paint, lines(receipt)))))
    return True

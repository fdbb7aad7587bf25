"""`fix` and `how`."""

import sys
import textwrap
from typing import Any

import click

from tallboy.display import shorten
from tallboy.wording import count, short_path
from tallboy_cli.api import Api, Json, api_command
from tallboy_cli.calls import reading
from tallboy_cli.console import inputs, options
from tallboy_cli.console.terminal import note, paint, say, width
from tallboy_cli.views import local
from tallboy_cli.views.items import byline

MAX_ERROR = 100_000
"""Characters that are sent of each end of a longer output."""
LABEL = 10
SAID_ROWS, CHANGED_LINES = 8, 12
FEW = click.IntRange(1, 50)


@api_command()
@click.argument("error", nargs=-1)
@click.option("-n", "--limit", type=FEW, metavar="N", help="How many; 3 by default.")
@options.filters
def fix(api: Api, error: tuple[str, ...], **params: Any) -> None:
    """Show what mended an error the last time.

    Paste the error in quotes, or pipe it in: `make 2>&1 | tallboy fix`.
    Put -- before an error that begins with a hyphen.
    """
    text = inputs.text_of(error)
    if len(text) > 2 * MAX_ERROR:
        text = f"{text[:MAX_ERROR]}\n{text[-MAX_ERROR:]}"
    status = reading.caught_up(api, params)
    found = api.call("fix", error=text, **params)
    api.show(found, _show_fixes)
    if not found["fixes"] and not api.as_json:
        advice = "For a few words, try `tallboy search --exact`." if "\n" not in text.strip() else ""
        note(
            f"No recorded command failed with this error. {reading.why_empty(api, params) or advice}".strip(),
            None,
        )
    reading.note_backfill(status)


def _show_fixes(found: Json) -> None:
    for number, each in enumerate(found["fixes"]):
        if number:
            say()
        failed, passed = each["failed"], each["passed"]
        state = paint("mended", "green", bold=True) if passed else paint("never mended", "red", bold=True)
        facts = [
            local(each["time"]),
            paint(failed["wing"], "magenta"),
            paint(byline(failed), "yellow"),
            paint(failed["agent"] or ""),
        ]
        say("  ".join([state, *filter(None, facts), paint(each["session"], dim=True)]))
        _row("failed", failed["command"] or "", "red")
        _row("", each["error"], dim=True)
        _show_said(each["said"] or "")
        _show_steps(each)
        if passed:
            _row("passed", passed["command"] or "", "green")
            for argument in each["passed_with"]:
                _row("", f"with {argument}", dim=True)


def _show_said(said: str) -> None:
    """On a screen, a long report would push the fix out of sight."""
    rows = [row for line in said.splitlines() for row in textwrap.wrap(line, max(20, width() - LABEL))]
    is_cut = sys.stdout.isatty() and len(rows) > SAID_ROWS + 1
    for number, row in enumerate(rows[:SAID_ROWS] if is_cut else rows):
        _row("" if number else "said", row)
    if is_cut:
        _row("", f"and {len(rows) - SAID_ROWS} more lines, which `| less` shows", dim=True)


def _show_steps(fix: Json) -> None:
    changes = {change["step"]: change["lines"] for change in fix["changes"]}
    for step in fix["between"]:
        if step["command"]:
            _row("ran", step["command"], "cyan")
            continue
        _row("edited", ", ".join(map(short_path, step["paths"])), "cyan")
        lines = changes.get(step["id"], [])
        for line in lines[:CHANGED_LINES]:
            _row("", line, "green" if line.startswith("+") else "red")
        if len(lines) > CHANGED_LINES:
            _row("", f"`tallboy get {step['call']}` has the rest", dim=True)
    if fix["omitted"]:
        _row("", f"and {count(fix['omitted'], 'other step')}", dim=True)


def _row(label: str, text: str, colour: str | None = None, *, dim: bool = False) -> None:
    say(f"  {label:<{LABEL - 2}}{paint(shorten(text, 300), colour, dim=dim)}")


@api_command()
@click.argument("purpose", nargs=-1, required=True)
@click.option("-n", "--limit", type=FEW, metavar="N", help="How many; 5 by default.")
@options.flag("--everywhere", "Look in every wing, not only the working directory's.")
@options.filters
def how(api: Api, purpose: tuple[str, ...], everywhere: bool, **params: Any) -> None:
    """Show the commands that worked for a purpose.

    Such as `tallboy how run the tests`. In a project that has a wing, only that wing is looked in.
    """
    status = reading.caught_up(api, params)
    is_here = not (everywhere or params["wing"] or params["session"]) and api.call("wings", wing=".")["items"]
    found = api.call("how", query=" ".join(purpose), **params | ({"wing": "."} if is_here else {}))
    api.show(found, _show_commands)
    if not found["commands"] and not api.as_json:
        advice = "Try other words, or --everywhere." if is_here else "Try other words."
        note(f"No recorded command fits. {reading.why_empty(api, params) or advice}", None)
    reading.note_backfill(status)


def _show_commands(found: Json) -> None:
    for each in found["commands"]:
        say(paint(each["command"], bold=True))
        failed = "never worked" if each["failures"] == each["runs"] else f"{each['failures']} failed"
        facts = [
            count(each["runs"], "run"),
            failed,
            f"last {local(each['last'])}",
            *filter(None, [byline(each)]),
        ]
        say("    " + paint(", ".join(facts), dim=True))

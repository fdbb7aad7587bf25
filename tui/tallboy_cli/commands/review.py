"""Commands that look back on work."""

import re
from typing import Any

import click

from tallboy import tracing
from tallboy.display import harmless, shorten
from tallboy.errors import NotFound
from tallboy_cli.api import HERE, Api, Json, api_command, working_directory
from tallboy_cli.calls import reading
from tallboy_cli.console import options
from tallboy_cli.console.terminal import note, paint, say, width
from tallboy_cli.views import local
from tallboy_cli.views.items import byline

COMMITS_SHOWN = 3


@api_command()
@click.argument("target", metavar="FILE[:LINE]|COMMIT", type=options.Name())
@click.option("-n", "--limit", type=click.IntRange(1, 200), metavar="N", help="How many; 20 by default.")
@options.filters
def blame(api: Api, target: str, **params: Any) -> None:
    """Show the sessions behind a file, a line or a commit.

    Each comes with the request that led to the change. For a line, git is asked for its commit;
    if no session made that, the edit that wrote the line's text is looked for.
    """
    attempts = tracing.attempts(target, working_directory())
    status = reading.caught_up(api, params)
    for attempt in attempts:
        if (found := api.call("blame", **attempt, **params))["sessions"]:
            break
    api.show(found, lambda _: _show_origins(found["sessions"]))
    if not found["sessions"] and not api.as_json:
        advice = "A commit needs seven digits or more." if re.fullmatch("[0-9a-f]{4,6}", target) else ""
        note(
            f"No recorded session is behind {target}. {reading.why_empty(api, params) or advice}".strip(),
            None,
        )
    reading.note_backfill(status)


def _show_origins(origins: list[Json]) -> None:
    for origin in origins:
        commits = [paint(hash[:7], "yellow") for hash in origin["commits"][-COMMITS_SHOWN:]]
        facts = [
            paint(local(origin["time"]), dim=True),
            paint(byline(origin), "yellow"),
            paint(origin["agent"] or "", "cyan"),
        ]
        facts += [paint(origin["branch"] or "", "green"), *commits, paint(origin["session"], dim=True)]
        say("  ".join(filter(None, facts)))
        say("  " + shorten(origin["request"] or "(no prompt is recorded)", 2 * width() - 4))


@api_command()
@click.argument("session", required=False, type=options.Name())
@options.wing("Without SESSION, the wing whose latest is taken. The default is the working directory's.")
@click.option("--max-tokens", type=click.IntRange(1, 1_000_000), metavar="N", help="600 by default.")
def handoff(api: Api, session: str | None, wing: str | None, max_tokens: int | None) -> None:
    """Print what another agent needs to carry a session on.

    That is its goal, your corrections, the files and commits, what still fails, its last state,
    and the command that reopens it. The first eight characters of SESSION are enough, or of any drawer in it.
    """
    status = reading.caught_up(api)
    with reading.unless_unread(status):
        place = {} if session else {"wing": wing or api.wing_name(HERE)}
        try:
            result = api.call("handoff", session=session, max_tokens=max_tokens, **place)
        except NotFound as error:
            if not session:
                raise
            session = reading.session_of(api, session, error)
            result = api.call("handoff", session=session, max_tokens=max_tokens)
    if result["text"] or api.as_json:
        api.show(result, lambda _: say(harmless(result["text"])))
    else:
        note("Nothing fits into so few tokens. Raise --max-tokens.", None)
    reading.note_backfill(status)


@api_command()
@options.wing()
@options.period
def digest(api: Api, **params: Any) -> None:
    """Sum up the last week by project, as Markdown.

    It lists what was asked, committed and left failing, and the errors that came back.
    """
    status = reading.caught_up(api)
    result = api.call("digest", **params)
    api.show(result, lambda _: say(harmless(result["text"])))
    if unknown := reading.why_empty(api, params):
        note(unknown)
    reading.note_backfill(status)

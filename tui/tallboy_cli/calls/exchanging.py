"""The steps of an exchange that the user asks for: preview, questions, report."""

from tallboy import errors, wire
from tallboy.errors import Forbidden, TallboyError
from tallboy_cli.api import Api, Json
from tallboy_cli.calls import progress
from tallboy_cli.console.inputs import agreed
from tallboy_cli.console.terminal import note, paint, say
from tallboy_cli.views import peers as view


def known_peers(api: Api) -> list[Json]:
    """There are none for another user than the owner, or in an older daemon that still runs."""
    try:
        return list(api.call("peers", limit=wire.MAX_LIMIT)["items"])
    except TallboyError as error:
        if error.code not in (Forbidden.code, errors.UNKNOWN_METHOD):
            raise
        return []


def preview(api: Api, name: str | None) -> Json:
    return _noting_problems(progress.call(api, "Comparing", "exchange", peer=name, dry_run=True))


def show_preview(api: Api, result: Json) -> None:
    lines = []
    for each in result["previews"]:
        lines += view.preview_lines(each)
        if doubt := view.old_erasures(each):
            lines.append(f"{doubt} They stay, unless --old-erasures is given.")
    api.show(result, lambda _: say("\n".join(map(paint, lines))))


def consent(shown: Json, question: str, *, yes: bool) -> bool:
    for line in view.preview_lines(shown):
        note(line, None)
    return yes or agreed(question, undone="exchanged")


def consent_to_old_erasures(shown: Json, *, yes: bool) -> bool:
    """A bare --yes never erases these."""
    if not (doubt := view.old_erasures(shown)):
        return False
    note(doubt)
    if not yes and agreed("Erase them too?", undone="erased"):
        return True
    note(f"They stay. `tallboy exchange {shown['peer']} --old-erasures` erases them.", None)
    return False


def carry_out(api: Api, name: str | None, *, old_erasures: bool) -> Json:
    return _noting_problems(
        progress.call(api, "Exchanging", "exchange", peer=name, old_erasures=old_erasures)
    )


def _noting_problems(result: Json) -> Json:
    for problem in result["problems"]:
        note(problem)
    return result

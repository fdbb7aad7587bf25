"""What an empty list says. The reason decides the advice."""

from textual.content import Content

from tallboy.wording import count
from tallboy_tui.core.link import Link
from tallboy_tui.core.text import hint, notice


def unreachable() -> Content:
    return notice("The daemon is not answering", "This fills in when it is back.", hint("R", "starts it"))


def failed(reason: object) -> Content:
    return notice("That did not work", str(reason))


def nothing_recorded(link: Link) -> Content:
    if link.backfilling:
        return _still_indexing(link)
    if link.status and link.status.paused:
        return notice("Nothing recorded yet", "Recording is paused.", hint("P", "resumes it"))
    return notice(
        "Nothing recorded yet",
        "Talk to an agent and it appears here.",
        "For older history: tallboy import PATH",
    )


def no_matches(link: Link, *advice: str | Content) -> Content:
    return _still_indexing(link) if link.backfilling else notice("No matches", *advice)


def _still_indexing(link: Link) -> Content:
    waiting = f"{count(link.files_waiting, 'log')} to go. " if link.files_waiting else ""
    return notice("Still indexing", f"{waiting}This fills in by itself.")

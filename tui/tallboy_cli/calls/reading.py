"""What the commands that read the store share: paging, and honesty about a backfill."""

import contextlib
import re
from collections.abc import Callable, Iterator
from typing import Any

from tallboy.errors import NotFound
from tallboy.wire import MAX_LIMIT
from tallboy.wording import count
from tallboy_cli.api import HERE, Api, Json, files_pending, is_backfilling
from tallboy_cli.console.terminal import note

STARTING_SECONDS = 10
"""How long a command waits for a daemon that it has just started to read what is new."""


def caught_up(api: Api, filters: Json | None = None) -> Json:
    """The status, once a daemon that has only just started has had a moment for the logs.

    If the `session` of `filters` is the start of a UUID, the whole id takes its place.
    """
    status = api.call("status")
    if api.started_daemon:
        from tallboy_cli.calls import progress

        status = progress.catch_up(api, STARTING_SECONDS)
    if filters and (start := filters.get("session")) and re.fullmatch("[0-9a-f]{8}[0-9a-f-]{0,27}", start):
        with contextlib.suppress(NotFound):
            filters["session"] = api.call("transcript", session=start, limit=1).get("session", start)
    return status


def session_of(api: Api, item: str, unknown: NotFound) -> str:
    """For an id that turned out to be no session's."""
    with contextlib.suppress(NotFound):
        if session := api.call("get", id=item)["session"]:
            return str(session)
    raise with_advice(unknown, item)


def with_advice(unknown: NotFound, id: str) -> NotFound:
    is_short = re.fullmatch("[0-9a-f]{1,7}", id)
    return NotFound(f"{unknown}. Give eight characters of it or more.") if is_short else unknown


@contextlib.contextmanager
def whole_ids(api: Api, *items: str | None, session: str | None = None) -> Iterator[None]:
    """Contexts show the starts of ids, but a change takes none. So the refusal names the whole id."""
    try:
        yield
    except NotFound as unknown:
        for start in (each for each in (*items, session) if each and repr(each) in str(unknown)):
            try:
                if start == session:
                    whole = api.call("transcript", session=start, limit=1)["session"]
                else:
                    item = api.call("get", id=start)
                    # Without a drawer's number, it is the start of the whole message's id.
                    whole = item["id"] if "." in start else item["id"].partition(".")[0]
            except NotFound:
                break
            if whole != start:
                raise NotFound(
                    f"{start} is only the start of an id. This needs it whole: {whole}"
                ) from unknown
        raise


def note_backfill(status: Json) -> None:
    if is_backfilling(status):
        left = f" ({count(files, 'file')} to go)" if (files := files_pending(status)) else ""
        note(f"Still reading logs{left}, so this may be incomplete. `tallboy sync` waits for them.")


@contextlib.contextmanager
def unless_unread(status: Json) -> Iterator[None]:
    """During a backfill, what is not found may only be waiting its turn."""
    try:
        yield
    except NotFound:
        note_backfill(status)
        raise


def why_empty(api: Api, params: Json) -> str | None:
    """Names a wing that does not exist, which as a filter just finds nothing."""
    wing = params.get("wing")
    if wing is None or api.call("wings", wing=wing)["items"]:
        return None
    missing = "This folder has no wing yet" if wing == HERE else f"No wing is named {wing}"
    return f"{missing}. `tallboy wings` lists them."


def show_page(
    api: Api,
    method: str,
    render: Callable[[list[Json]], None],
    empty: str,
    /,
    *,
    every_page: bool,
    **params: Any,
) -> None:
    status = caught_up(api, params)
    if every_page:
        pages = api.pages(method, **params | {"limit": MAX_LIMIT})
        page: Json = {"items": [item for page in pages for item in page["items"]], "cursor": None}
    else:
        page = api.call(method, **params)
    api.show(
        page,
        lambda _: render(page["items"]) if page["items"] else note(why_empty(api, params) or empty, None),
    )
    if page["cursor"] and not api.as_json:
        note_more(page, "--all, or ")
    note_backfill(status)


def note_more(page: Json, alternative: str = "") -> None:
    import shlex

    note(f"There is more: add {alternative}--cursor {shlex.quote(page['cursor'])} for the next page.", None)

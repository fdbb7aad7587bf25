"""Waits for slow calls, showing on a terminal what the daemon's status says about them."""

import select
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from tallboy import wire
from tallboy_cli.api import Api, Json

POLL_SECONDS = 0.25


def call(api: Api, label: str, method: str, /, **params: Any) -> Json:
    with _sent(api, method, params) as reply, _bars(api, label, method) as redraw:
        while (result := reply(POLL_SECONDS)) is None:
            redraw()
        return result


def catch_up(api: Api, seconds: float) -> Json:
    """Gives the logs and the model at most this long to be read. Returns the status then."""
    deadline = time.monotonic() + seconds
    with _sent(api, "sync", {}) as reply, _bars(api, "Catching up", "sync") as redraw:
        while reply(POLL_SECONDS) is None and time.monotonic() < deadline:
            redraw()
    while (status := api.call("status"))["embedder"]["state"] == "loading" and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS / 5)
    return status


@contextmanager
def _sent(api: Api, method: str, params: Json) -> Iterator[Callable[[float], Json | None]]:
    """Makes a call on a connection of its own. Yields a function that waits so long for the result."""
    api.connect()
    with wire.connect() as connection, connection.makefile("rb") as replies:

        def reply(seconds: float) -> Json | None:
            ready, _, _ = select.select([connection], [], [], seconds)
            return wire.result(replies.readline()) if ready else None

        try:
            connection.sendall(wire.request(method, api.parameters(params)))
        except OSError as error:
            raise wire.lost(error) from error
        yield reply


@contextmanager
def _bars(api: Api, label: str, method: str) -> Iterator[Callable[[], None]]:
    """Yields a function that redraws. A quick call never draws, and never pays for importing Rich."""
    with ExitStack() as stack:
        bars = None

        def redraw() -> None:
            nonlocal bars
            if sys.stderr.isatty():
                from tallboy_cli.views.bars import Bars

                bars = bars or stack.enter_context(Bars(label, method))
                bars.show(api.call("status"))

        yield redraw

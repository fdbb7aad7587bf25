"""Starts the daemon for the command and the MCP server, in place of an older one that is still running."""

import contextlib
import time
from typing import Any

from tallboy import __version__, lifecycle, lock_note, paths, settings, upgrades, wire
from tallboy.errors import Unavailable
from tallboy.lifecycle import Patience, Waiting
from tallboy_agents import service

POLL_SECONDS = 0.25
HUNG_SECONDS = 5

Status = dict[str, Any]
"""Untyped, since it is another version's."""


def start(waiting: Waiting) -> int:
    """The process id of a daemon that answers, and is no older than this program."""
    return lifecycle.start(waiting, _replace_older)


def restart(waiting: Waiting) -> int:
    """Whatever its version, and whatever it is doing."""

    def first(patience: Patience) -> None:
        _check_successor(_older(HUNG_SECONDS))
        _hand_over(patience)

    return lifecycle.start(waiting, first)


def _older(seconds: float = lifecycle.START_SECONDS) -> Status | None:
    """That of this store's daemon, if it is older. A newer one is never replaced: it may have a newer store."""
    if lock_note.is_current() or lifecycle.upgrade() is not None or not (pid := lifecycle.running_pid()):
        return None
    try:
        with contextlib.closing(wire.Connection(timeout=seconds)) as connection:
            status: Status = connection.call("status", {})
    except Unavailable:  # It has just gone, or hangs. The caller's own call will tell.
        return None
    return status if status["pid"] == pid and lock_note.is_older(status["version"]) else None


def _replace_older(patience: Patience) -> None:
    lifecycle.await_daemon(patience)
    if not (status := _older()):
        return
    version = status["version"]
    _check_successor(status)
    while status and status["running"]:
        patience.waiting(
            f"Waiting for the daemon of version {version} to end its {status['running'][0]['method']}"
        )
        time.sleep(POLL_SECONDS)
        status = _older()
    patience.waiting(f"Replacing the daemon of version {version} with {__version__}")
    _hand_over(patience)


def _check_successor(older: Status | None) -> None:
    """Before the stop, so that what would keep the next daemon from starting does not end the recording."""
    settings.load()
    if older and lock_note.is_older(older["version"], upgrades.FORMAT_SINCE):
        upgrades.check_room(paths.store_file())


def _hand_over(patience: Patience) -> None:
    lifecycle.stop()
    patience.renew()
    if not service.is_for_this_store(installed := service.of_this_system()):
        return
    outside = "The daemon starts outside the service, where nothing restarts it"
    try:
        service.restart(installed)
    except Unavailable as error:
        patience.waiting(f"{outside}: {error}")
        return
    while lifecycle.running_pid() and not lifecycle.answers():
        patience.wait()
    if _older():
        lifecycle.stop()
        patience.waiting(f"{outside}: the service runs an older Tallboy. Run `tallboy daemon install`.")

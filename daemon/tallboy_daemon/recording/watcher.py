"""File events for the roots. They are only hints: the periodic scan is the guarantee."""

import asyncio
import os
import threading
from collections.abc import Callable

import watchfiles

TICK_SECONDS = 0.5
"""How often missing and recreated roots are looked for."""
FALLBACK_SECONDS = 2
RETRY_AFTER_FALLBACKS = 30


class Watcher:
    """Watches on a thread of its own, since setting up a large tree would stall the event loop."""

    def __init__(
        self, folders: Callable[[], list[str]], changed: Callable[[set[str]], None], *, recursive: bool
    ) -> None:
        """`changed` is called on the event loop, with the folders themselves when events may have been missed."""
        self._folders, self._changed, self._recursive = folders, changed, recursive
        self._stop = threading.Event()
        self._missing: dict[str, str] = {}
        self.problem: str | None = None

    async def run(self) -> None:
        self._stop.clear()
        loop = asyncio.get_running_loop()
        try:
            await asyncio.to_thread(
                self._follow, lambda paths: loop.call_soon_threadsafe(self._changed, paths)
            )
        finally:
            self._stop.set()

    def _present(self) -> dict[str, int]:
        """Most agents are not installed, and many of their folders lie below one that is missing."""
        present = {}
        missing = {parent for parent in set(self._missing.values()) if not os.access(parent, os.F_OK)}
        for folder in self._folders():
            if self._missing.get(folder) not in missing:
                try:
                    present[folder] = os.stat(folder).st_ino
                    self._missing.pop(folder, None)
                except OSError:  # The scan reports why.
                    self._missing[folder] = _highest_missing(folder)
        return present

    def _follow(self, changed: Callable[[set[str]], object]) -> None:
        while not self._stop.is_set():
            if not (present := self._present()):
                self._stop.wait(TICK_SECONDS)
                continue
            try:
                self._watch(present, changed)
            except FileNotFoundError:
                self._stop.wait(TICK_SECONDS)  # A folder went away while it was being set up.
            except (OSError, RuntimeError) as error:
                self.problem = (
                    f"file events are unavailable ({error}), so folders are scanned every {FALLBACK_SECONDS} s. "
                    "On Linux, raise fs.inotify.max_user_watches and max_user_instances."
                )
                for _ in range(RETRY_AFTER_FALLBACKS):
                    if not self._stop.wait(FALLBACK_SECONDS):
                        changed(set(self._present()))

    def _watch(self, present: dict[str, int], changed: Callable[[set[str]], object]) -> None:
        """Returns when the set of folders is no longer the one watched."""
        missed = set(present)
        for changes in watchfiles.watch(
            *present,
            watch_filter=None,
            debounce=100,
            step=50,
            stop_event=self._stop,
            rust_timeout=int(TICK_SECONDS * 1000),
            yield_on_timeout=True,
            recursive=self._recursive,
            ignore_permission_denied=True,
        ):
            self.problem = None
            if paths := missed | {path for _, path in changes}:
                changed(paths)
            missed = set()
            # A recreated folder can get the same inode back.
            deleted = any(change == watchfiles.Change.deleted and path in present for change, path in changes)
            if deleted or self._present() != present:
                return


def _highest_missing(folder: str) -> str:
    while (parent := os.path.dirname(folder)) != folder and not os.access(parent, os.F_OK):
        folder = parent
    return folder

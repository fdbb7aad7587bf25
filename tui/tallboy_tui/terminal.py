"""Leaves when the terminal does. Textual alone would spin on its end-of-file for ever."""

import os
import signal
import termios
import threading
import time
from collections.abc import Callable

CHECK_SECONDS = 0.5


def exit_with_terminal(clean_up: Callable[[], None]) -> None:
    """A dropped SSH link does not always bring a SIGHUP, so watch for both."""

    def leave(*_: object) -> None:
        clean_up()
        # Not an orderly exit: that writes to the terminal, and blocks once Textual's writer has died.
        os._exit(128 + signal.SIGHUP)

    def watch() -> None:
        while _has_terminal():
            time.sleep(CHECK_SECONDS)
        leave()

    signal.signal(signal.SIGHUP, leave)
    threading.Thread(target=watch, name="terminal", daemon=True).start()


def _has_terminal() -> bool:
    try:
        termios.tcgetattr(0)
    except termios.error:
        return False
    return True

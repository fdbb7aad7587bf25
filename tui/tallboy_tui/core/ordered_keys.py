"""Keeps keys in the order they were pressed.

Textual sends a key to the focused widget and runs its binding later, by when the keys behind it have gone
to that same widget. A slow link delivers `/query` in one burst: the letters would be lost, or act as commands.
"""

import asyncio
import contextlib
import inspect
from collections.abc import Callable

from textual import events
from textual.app import App
from textual.message_pump import MessagePump

WAIT_SECONDS = 2


class OrderedKeysApp(App[None]):
    _follow_up: Callable[[], object] | None = None

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and not event.is_forwarded:
            await self._settle()
            if not self.screen_stack or await self._run_binding(event):  # No screen: the app has closed.
                return
        await super().on_event(event)

    async def _settle(self) -> None:
        """Let the keys before this one take their full effect."""
        await self._run_follow_up()
        for screen in self.screen_stack[-1:]:
            self.app_focus = True
            await _drained(screen)
            await _drained(screen.focused)

    async def _run_binding(self, key: events.Key) -> bool:
        if self.focused and self.focused.check_consume_key(key.key, key.character):
            return False
        active = self.active_bindings.get(key.key)
        return active is not None and await self.run_action(active.binding.action, active.node)

    def after_dialog(self, follow_up: Callable[[], object]) -> None:
        """Run `follow_up`, and await it if need be, before any further key."""
        self._follow_up = follow_up
        self.call_later(self._run_follow_up)

    async def _run_follow_up(self) -> None:
        follow_up, self._follow_up = self._follow_up, None
        if follow_up and inspect.iscoroutine(result := follow_up()):
            await result


async def _drained(pump: MessagePump | None) -> None:
    """Wait until a widget has handled the messages it has now."""
    done = asyncio.Event()
    if pump and pump.call_later(done.set):
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(done.wait(), WAIT_SECONDS)

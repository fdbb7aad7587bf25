"""The dashboard under Textual's pilot, used as a person would: by its keys and what is on its screen."""

import asyncio
import contextlib
import time

from textual import events
from textual.keys import _character_to_key

from tallboy_tui.app import Dashboard
from tallboy_tui.core.preferences import Preferences


class Seat:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def view(self):
        return self.app.home.view

    async def press(self, *keys):
        """Sends the keys in one burst, as a slow link delivers them, and waits until all are handled."""
        for key in keys:
            character = key if len(key) == 1 else " " if key == "space" else None
            name = key if len(key) > 1 or key.isalnum() else _character_to_key(key)
            self.app.post_message(events.Key(name, character))
        await self.pilot.pause(0)

    async def until(self, condition, seconds=30):
        """The deadline only stops a hang; it measures nothing."""
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert self.app.is_running, "the dashboard exited"
            assert time.monotonic() < deadline, f"the condition never held. The screen:\n{self.text}"
            await asyncio.sleep(0.03)
        return value

    async def sees(self, *texts):
        await self.until(lambda: all(text in screen for screen in [self.text] for text in texts))

    async def loses(self, text, seconds=30):
        await self.until(lambda: text not in self.text, seconds)

    def style_of(self, text):
        strips = self.app.screen._compositor.render_strips()
        return next(segment.style for strip in reversed(strips) for segment in strip if text in segment.text)


@contextlib.asynccontextmanager
async def dashboard(size=(80, 24), user=None, first_run=False):
    if not first_run:
        Preferences(welcomed=True).save()
    async with Dashboard(user).run_test(size=size, notifications=True) as pilot:
        seat = Seat(pilot)
        await seat.until(lambda: seat.app.link.status or seat.app.link.trouble or seat.app.link.upgrade)
        yield seat

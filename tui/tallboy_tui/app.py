"""The dashboard: what belongs to no single view, and the way in."""

import asyncio
import io
import os
import signal
import sys
from functools import partial

from textual.binding import Binding

from tallboy import lifecycle
from tallboy.wire import MAX_LIMIT
from tallboy.wording import count
from tallboy_tui.core import preferences, themes
from tallboy_tui.core.base_app import BaseApp
from tallboy_tui.core.link import Changes, Link, writes
from tallboy_tui.core.processes import exit_with_terminal
from tallboy_tui.dialogs.choose import Chooser, Option
from tallboy_tui.dialogs.command import INSTALL, SETUP, CommandDialog
from tallboy_tui.home import Home
from tallboy_tui.views.overview import Overview
from tallboy_tui.views.welcome import Welcome
from tallboy_tui.widgets.rows import RowList


class Dashboard(BaseApp):
    TITLE = "Tallboy"
    CSS_PATH = ["styles/base.tcss", "styles/views.tcss", "styles/dialogs.tcss"]
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-medium"), (150, "-wide")]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (34, "-tall")]
    BINDINGS = [Binding("ctrl+c", "quit", show=False)]

    def __init__(self, user: str | None = None) -> None:
        super().__init__(Link(user, self._changed), ansi_color=themes.colourless() or None)
        self.animation_level = "none"  # Every frame would cross the network.
        self.preferences = preferences.load()
        self.home = Home(Overview if self.preferences.welcomed or user else Welcome)
        for theme in (themes.DARK, themes.LIGHT, themes.PLAIN):
            self.register_theme(theme)
        self.theme = themes.first_theme(self.preferences.theme).name

    def get_default_screen(self) -> Home:
        return self.home

    def on_mount(self) -> None:
        self._connect()
        if not self.is_headless:
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self.exit)

    def _connect(self) -> None:
        self.run_worker(self.link.run, group="link", exclusive=True)  # type: ignore[arg-type]

    def _changed(self, changes: Changes) -> None:
        if self.link.status and not self.preferences.welcomed and self.home.query(Welcome):
            self.preferences.welcomed = True
            self._save_preferences()
        if "erased" in changes.types:
            self.unmark()  # A mark holds its item's text.
        self.home.changed(changes)

    def _save_preferences(self) -> None:
        try:
            self.preferences.save()
        except OSError as error:
            self.notify(f"Cannot write {error.filename}: {error.strerror}.", severity="warning")

    def show_marks(self) -> None:
        self.home.query(RowList).refresh()
        self.home.redraw()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "start_daemon":
            return self.link.trouble is not None
        return action != "switch_theme" or self.theme != themes.PLAIN.name

    def action_choose_user(self) -> None:
        async def options() -> list[Option]:
            users = (await self.link.client.users(user=self.link.owner, limit=MAX_LIMIT)).items
            notes = {
                user.name: f"{count(user.drawers, 'drawer')}, {count(user.memories, 'memory')}"
                for user in users
            }
            names = dict.fromkeys(filter(None, (self.link.owner, *notes)))
            return [Option(name, partial(self._become, name), notes.get(name, "")) for name in names]

        self.push_screen(Chooser("Switch user", options))

    async def _become(self, user: str) -> None:
        self.link.client.user = user
        self.marked.clear()
        await self.home.start_over()
        self._connect()

    @writes
    async def action_pause(self) -> None:
        client, paused = self.link.client, self.link.status and self.link.status.paused
        await (client.resume if paused else client.pause)(user=self.link.owner)
        self.notify(
            "Recording again." if paused else "Paused. What is said until you resume is never recorded."
        )
        self.link.check_status()

    @writes
    async def action_start_daemon(self) -> None:
        self.notify("Starting the daemon…")
        await asyncio.to_thread(lifecycle.start)

    def action_setup(self) -> None:
        self.push_screen(CommandDialog(SETUP))

    def action_install(self) -> None:
        self.push_screen(CommandDialog(INSTALL))

    def action_switch_theme(self) -> None:
        self.theme = self.preferences.theme = (themes.LIGHT if self.current_theme.dark else themes.DARK).name
        self._save_preferences()


def run(user: str | None) -> None:
    """Show the dashboard until the user quits or the terminal goes away."""
    if isinstance(sys.__stderr__, io.TextIOWrapper):
        # Textual draws there, in a locale that may lack a character.
        sys.__stderr__.reconfigure(errors="replace")
    if os.environ.get("NO_COLOR") == "":  # By convention that means unset; Textual does not know.
        del os.environ["NO_COLOR"]
    exit_with_terminal()
    dashboard = Dashboard(user)
    dashboard.run()
    if dashboard.return_code:
        raise SystemExit(dashboard.return_code)

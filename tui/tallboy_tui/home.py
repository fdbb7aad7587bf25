"""The one screen: it holds the views, moves between them, and has the keys that work everywhere."""

from collections.abc import Sequence
from functools import partial
from typing import TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.screen import Screen
from textual.widget import Widget

from tallboy.records import Item
from tallboy_tui.core.base_app import BaseApp
from tallboy_tui.core.link import Changes
from tallboy_tui.core.text import Highlighter, Part, lines, styled
from tallboy_tui.dialogs import erasing
from tallboy_tui.dialogs.base import Tell
from tallboy_tui.dialogs.choose import Chooser, Option
from tallboy_tui.views.audit import Audit
from tallboy_tui.views.base import View
from tallboy_tui.views.benchmark import Benchmark
from tallboy_tui.views.context import Context
from tallboy_tui.views.conversation import Conversation
from tallboy_tui.views.drawers import Drawers
from tallboy_tui.views.memories import Memories
from tallboy_tui.views.overview import Overview
from tallboy_tui.views.sessions import Sessions
from tallboy_tui.views.tunnels import Tunnels
from tallboy_tui.views.welcome import Welcome
from tallboy_tui.views.work import Work
from tallboy_tui.widgets.chrome import Bar, DescribedKey, Header, KeyBar, Tabs, described_keys
from tallboy_tui.widgets.items import provenance
from tallboy_tui.widgets.reader import Place

V = TypeVar("V", bound=View)
TABS: tuple[type[View], ...] = (
    Overview,
    Drawers,
    Sessions,
    Memories,
    Tunnels,
    Context,
    Audit,
    Benchmark,
    Work,
)
BY_TITLE = {kind.TITLE: kind for kind in TABS}


class Home(Screen[None], inherit_bindings=False):
    app: BaseApp
    AUTO_FOCUS = ""
    ALLOW_IN_MAXIMIZED_VIEW = "Bar"
    ESCAPE_TO_MINIMIZE = False
    BINDINGS = [
        Binding("slash", "search", "search", tooltip="Search everything"),
        Binding("tab", "app.focus_next", "next pane", tooltip="Next pane"),
        Binding("shift+tab", "app.focus_previous"),
        Binding("escape", "back", "back", show=False, tooltip="Go back; clear the search, filters or marks"),
        Binding("ctrl+p,colon", "palette", "commands", tooltip="Command palette"),
        Binding("X", "erase", "erase…", tooltip="Forget or flush: a session, text, wing, scope or user"),
        Binding("u", "app.choose_user", "user", show=False, tooltip="Switch user"),
        Binding("z", "zoom", "zoom", show=False, tooltip="Enlarge this pane, or restore it"),
        *(
            Binding(str(n), f"view({kind.TITLE!r})", f"go to {kind.TITLE}", show=False)
            for n, kind in enumerate(TABS, 1)
        ),
        Binding("right_square_bracket", "step(1)", "next view", show=False),
        Binding("left_square_bracket", "step(-1)", "previous view", show=False),
        Binding("P", "app.pause", "pause", show=False, tooltip="Pause or resume recording"),
        Binding("R", "app.start_daemon", "start the daemon", show=False),
        Binding("S", "app.setup", "setup", show=False, tooltip="Connect your agents (setup)"),
        Binding(
            "I",
            "app.install",
            "install",
            show=False,
            tooltip="Keep recording after a reboot (daemon install)",
        ),
        Binding("T", "app.switch_theme", "theme", show=False, tooltip="Light or dark theme"),
        Binding("ctrl+c", "copy_text"),
        Binding("question_mark", "help", "help"),
        Binding("q", "app.quit", "quit"),
    ]

    view: View

    def __init__(self, first: type[View]) -> None:
        super().__init__()
        self._tabs = Tabs([kind.TITLE for kind in TABS])
        self._stage = Container(id="stage")
        self._views: dict[type[View], View] = {}
        self._tab = first
        """The view that a conversation returns to."""

    def compose(self) -> ComposeResult:
        yield from (Header(), self._tabs, self._stage, KeyBar())

    async def on_mount(self) -> None:
        await self.show(self._tab)

    async def show(self, kind: type[V]) -> V:
        """Views are built when first shown, and then keep their place."""
        self.minimize()
        if self._views:
            self.view.leave()
        if kind not in self._views:
            self.view = self._views[kind] = kind()
            self.view.home = self
            await self._stage.mount(self.view)
        view = self.view = self._views[kind]
        assert isinstance(view, kind)
        view.enter()
        if kind is not Conversation:
            self._tab, self._tabs.active = kind, kind.TITLE
            self._tabs.refresh()
        self.app.link.check_status()
        return view

    async def start_over(self) -> None:
        """Drop all that is shown, as for another user."""
        self.minimize()
        self.set_focus(None)
        self._views.clear()
        await self._stage.remove_children()
        await self.show(self._tab)

    def changed(self, changes: Changes) -> None:
        for view in self._views.values():
            if view.is_mounted:
                view.changed(changes)
        self.redraw()

    def redraw(self) -> None:
        for bar in self.query(Bar):
            bar.refresh_if_changed()

    def on_row_list_moved(self) -> None:
        self.redraw()

    async def read(self, session: str, hit: Item | Place | None = None, *, follow: bool = False) -> None:
        highlighter = self.view.highlighter if isinstance(self.view, Drawers) else Highlighter()
        (await self.show(Conversation)).read(session, hit, highlighter, follow=follow)

    async def open_item(self, item: Item) -> None:
        if item.kind == "drawer" and item.session:
            await self.read(item.session, item)
        else:
            self.app.push_screen(
                Tell(item.kind.capitalize(), lines(Highlighter().preview(item.text), "", provenance(item)))
            )

    async def browse(self, **filters: str) -> None:
        drawers = await self.show(Drawers)
        drawers.bar.field.clear()
        drawers.filters.values.clear()
        drawers.filters.set(**filters)

    def zoom(self, pane: Widget) -> None:
        self.set_focus(pane)
        self.maximize(pane, container=False)

    async def action_view(self, title: str) -> None:
        await self.show(BY_TITLE[title])

    async def action_step(self, step: int) -> None:
        await self.show(TABS[(TABS.index(self._tab) + step) % len(TABS) if self._tab in TABS else 0])

    async def action_search(self) -> None:
        (await self.show(Drawers)).action_search()

    async def action_back(self) -> None:
        if self.maximized:
            self.minimize()
        elif isinstance(self.view, Conversation):
            await self.show(self._tab)
        elif not self.view.back():
            self.app.unmark()

    def action_zoom(self) -> None:
        if self.maximized:
            self.minimize()
        elif self.focused:
            self.zoom(self.focused)

    def _erase_options(self) -> list[Option]:
        searched = self.view.bar.field.value if isinstance(self.view, Drawers) else ""
        return erasing.options(self.app, self.view.subject(), self.get_selected_text() or searched)

    def action_erase(self) -> None:
        self.app.push_screen(Chooser("Forget or flush", self._erase_options()))

    def action_help(self) -> None:
        self.app.push_screen(_help(self.view.TITLE, self.view.ABOUT, described_keys(self)))

    def action_palette(self) -> None:
        if not (self.focused and self.focused.has_class("pane")):
            self.set_focus(self.view.first_focus())  # A text field would hide most commands.
        keyed = [
            Option(key.meaning, partial(self.app.run_action, key.binding.action, key.node), key.names[0])
            for key in described_keys(self)
            if not key.moves and key.binding.action != "palette"
        ]
        welcome = Option("Welcome: the agents and projects recorded", partial(self.show, Welcome))
        self.app.push_screen(Chooser("Commands", [*keyed, welcome, *self._erase_options()]))


def _help(heading: str, about: str, keys: Sequence[DescribedKey]) -> Tell:
    """What the view is for, and the keys that really work in it."""
    groups: dict[str, list[Part]] = {"Here": [], "Everywhere": [], "Moving": []}
    for key in keys:
        group = "Moving" if key.moves else "Everywhere" if isinstance(key.node, Screen) else "Here"
        groups[group].append(styled((f"{' '.join(key.names):>12}  ", "bold $primary"), key.meaning))
    sections = (lines("", (name, "bold"), *rows) for name, rows in groups.items() if rows)
    return Tell(heading, lines(about, *sections))

"""What frames every view: the header, the tabs and the line of keys."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from textual.app import App
from textual.binding import Binding
from textual.content import Content
from textual.dom import DOMNode
from textual.screen import Screen
from textual.style import Style
from textual.widget import Widget
from textual.widgets import Input

from tallboy.wording import count
from tallboy_tui.core.base_app import BaseApp
from tallboy_tui.core.link import Link
from tallboy_tui.core.text import dotted, hint, muted, spread, styled
from tallboy_tui.widgets.lines import MOVEMENT

_NAMES = {"enter": "enter", "escape": "esc", "pagedown": "pgdn", "pageup": "pgup"}
LAST_KEYS = ("slash", "question_mark", "q")


@dataclass
class DescribedKey:
    node: DOMNode
    binding: Binding
    names: list[str]

    @property
    def moves(self) -> bool:
        return self.binding.action in {binding.action for binding in MOVEMENT}

    @property
    def meaning(self) -> str:
        return self.binding.tooltip or self.binding.description.capitalize()


def described_keys(screen: Screen[Any]) -> list[DescribedKey]:
    """The keys that work now, the focused widget's first. The key bar, help and palette all show these."""
    keys: dict[tuple[int, str], DescribedKey] = {}
    for node, binding, _, _ in screen.active_bindings.values():
        name = _NAMES.get(binding.key) or screen.app.get_key_display(binding)
        # Textual drops the keys that a text field would take, but overlooks the slash.
        typed = name == "/" and screen.focused and screen.focused.check_consume_key(binding.key, name)
        if binding.description and not typed and not isinstance(node, Input | App):
            keys.setdefault((id(node), binding.action), DescribedKey(node, binding, [])).names.append(name)
    return list(keys.values())


class Bar(Widget):
    app: BaseApp
    ALLOW_SELECT = False
    _drawn = Content()

    def on_mount(self) -> None:
        self.auto_links = False

    def line(self) -> Content:
        raise NotImplementedError

    def render(self) -> Content:
        self._drawn = self.line()
        return self._drawn

    def refresh_if_changed(self) -> None:
        if self.line().plain != self._drawn.plain:
            self.refresh()


def _clickable(content: Content, key: str) -> Content:
    return content.stylize(Style.from_meta({"@click": f"app.simulate_key({key!r})"}))


class Header(Bar):
    def line(self) -> Content:
        link, marked = self.app.link, len(self.app.marked)
        left = styled(" ", ("▤ tallboy", "bold $primary"), "  ", _state(link))
        user = _clickable(styled(muted("user "), (link.user[:24], "bold")), "u") if link.user else None
        # The tabs have no room for their numbers on a narrow screen.
        views = hint("1-9", "views") if self.size.width < 100 and not link.trouble else None
        right = dotted(_marks(marked) if marked else views, user)
        return spread(left, right + " ", self.size.width)


def _marks(marked: int) -> Content:
    return styled((f"✓ {marked} marked", "$primary"), styled("  ", hint("t", "links")) if marked == 2 else "")


def _state(link: Link) -> Content:
    if link.upgrade is not None:
        return dotted(("◐ upgrading the store", "$warning"), muted(f"{link.upgrade}% done"))
    if link.trouble:
        return styled(("✕ daemon unreachable", "bold $error"), "  ", hint("R", "starts it; reconnecting…"))
    if (status := link.status) is None:
        return muted("connecting…")
    if status.paused:
        return styled(("‖ paused", "bold $warning"), "  ", hint("P", "resumes"))
    failing = sum(source.state == "failing" for source in status.sources)
    failing += sum(peer.error is not None for peer in link.peers)
    if failing or status.problems:
        return styled(
            (f"▲ {count(failing + len(status.problems), 'problem')}", "$error"), muted(" · see Overview")
        )
    if link.backfilling:
        left = muted(f"{count(link.files_waiting, 'log')} to go") if link.files_waiting else None
        return dotted(("◐ indexing", "$warning"), left)
    if status.embedder.state != "ready":
        return dotted(("● recording", "$success"), muted("search by keyword only"))
    waiting = muted(f"{status.pending_embeddings:,} to embed") if status.pending_embeddings else None
    return dotted(("● recording", "$success"), waiting)


class Tabs(Bar):
    def __init__(self, titles: Sequence[str]) -> None:
        super().__init__()
        self.titles = titles
        self.active = ""

    def line(self) -> Content:
        needed = sum(len(title) + 2 for title in self.titles)
        tight = self.size.width < needed
        numbered = self.size.width >= needed + 3 * len(self.titles)
        tabs = []
        for number, title in enumerate(self.titles, 1):
            active = title == self.active
            label = title if active or self.size.width >= needed - 1 else str(number)
            label = f" {number} {label} " if numbered else f" {label} "
            tab = styled((label, "bold reverse $primary" if active else "$muted"))
            tabs.append(tab.stylize(Style.from_meta({"@click": f"screen.view({title!r})"})))
        return (" " * (not tight) + Content(" " * numbered).join(tabs)).truncate(self.size.width)


class KeyBar(Bar):
    """The keys that work now, as many as fit. Search, help and quit always do."""

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh_if_changed())

    def line(self) -> Content:
        hints = {
            key.binding.key: _clickable(hint(key.names[0], key.binding.description), key.binding.key)
            for key in described_keys(self.screen)
            if key.binding.show
        }
        last = Content("  ").join(hints.pop(key) for key in LAST_KEYS if key in hints) + " "
        line = Content(" ")
        for one in hints.values():
            if line.cell_length + one.cell_length + 2 + last.cell_length <= self.size.width:
                line += one + "  "
        return spread(line.rstrip(), last, self.size.width)

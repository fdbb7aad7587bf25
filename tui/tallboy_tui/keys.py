"""The keys that work at this moment. The key bar, the help and the palette all read them here."""

from dataclasses import dataclass
from typing import Any

from textual.app import App
from textual.binding import Binding
from textual.dom import DOMNode
from textual.screen import Screen
from textual.widgets import Input

from tallboy_tui.widgets.lines import MOVEMENT

_NAMES = {"enter": "enter", "escape": "esc", "pagedown": "pgdn", "pageup": "pgup"}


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
    """One entry for each action, those of the focused widget first."""
    keys: dict[tuple[int, str], DescribedKey] = {}
    for node, binding, _, _ in screen.active_bindings.values():
        name = _NAMES.get(binding.key) or screen.app.get_key_display(binding)
        # Textual drops the keys that a text field would take, but overlooks the slash.
        typed = name == "/" and screen.focused and screen.focused.check_consume_key(binding.key, name)
        if binding.description and not typed and not isinstance(node, Input | App):
            keys.setdefault((id(node), binding.action), DescribedKey(node, binding, [])).names.append(name)
    return list(keys.values())

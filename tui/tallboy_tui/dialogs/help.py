"""What the view is for, and the keys that really work in it."""

from collections.abc import Sequence

from textual.screen import Screen

from tallboy_tui.dialogs.tell import Tell
from tallboy_tui.keys import DescribedKey
from tallboy_tui.text import Part, lines, styled


def help_dialog(heading: str, about: str, keys: Sequence[DescribedKey]) -> Tell:
    groups: dict[str, list[Part]] = {"Here": [], "Everywhere": [], "Moving": []}
    for key in keys:
        group = "Moving" if key.moves else "Everywhere" if isinstance(key.node, Screen) else "Here"
        groups[group].append(styled((f"{' '.join(key.names):>12}  ", "bold $primary"), key.meaning))
    sections = (lines("", (name, "bold"), *rows) for name, rows in groups.items() if rows)
    return Tell(heading, lines(about, *sections))

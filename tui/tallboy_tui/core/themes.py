"""The colours. Each is in the 256-colour palette, so a terminal without true colour shows the same."""

import os

from textual.theme import Theme

# name: (dark, light)
_COLOURS = {
    "background": ("#1c1c1c", "#ffffff"),
    "surface": ("#262626", "#eeeeee"),
    "panel": ("#303030", "#e4e4e4"),
    "track": ("#444444", "#c6c6c6"),
    "muted": ("#949494", "#6c6c6c"),
    "foreground": ("#dadada", "#262626"),
    "primary": ("#5fd7d7", "#005f87"),
    "success": ("#87d787", "#008700"),
    "warning": ("#ffaf5f", "#af5f00"),
    "error": ("#ff5f5f", "#d70000"),
    "match": ("#ffaf5f", "#af5f00"),
    "episodic": ("#5fafff", "#005fd7"),
    "semantic": ("#87d787", "#008700"),
    "procedural": ("#d7af5f", "#af8700"),
    "emotional": ("#ff87af", "#d7005f"),
    "reflective": ("#af87ff", "#8700d7"),
    "layer-0": ("#bcbcbc", "#585858"),
    "layer-1": ("#ffd75f", "#875f00"),
    "layer-2": ("#87afff", "#005fd7"),
    "layer-3": ("#d7afff", "#8700af"),
}
_BUILT_IN = ("background", "surface", "panel", "foreground", "primary", "success", "warning", "error")


def _theme(name: str, colours: dict[str, str], *, dark: bool = True, ansi: bool = False) -> Theme:
    variables = {key: colour for key, colour in colours.items() if key not in _BUILT_IN} | {
        "ansi-background": "ansi_default",
        "ansi-foreground": "ansi_default",
        "input-cursor-background": colours["foreground"],
        "input-cursor-foreground": colours["background"],
        "input-selection-background": colours["track"],
        "screen-selection-background": colours["track"],
        "screen-selection-foreground": colours["foreground"],
    }
    theme = Theme(name, colours["primary"], dark=dark, ansi=ansi, variables=variables)
    for key in _BUILT_IN:
        setattr(theme, key, colours[key])
    return theme


DARK = _theme("dark", {name: dark for name, (dark, _) in _COLOURS.items()})
LIGHT = _theme("light", {name: light for name, (_, light) in _COLOURS.items()}, dark=False)
PLAIN = _theme("plain", dict.fromkeys(_COLOURS, "ansi_default"), ansi=True)
"""For NO_COLOR: the terminal's own two colours, with reverse video for the cursor."""


def colourless() -> bool:
    return "NO_COLOR" in os.environ


def first_theme(chosen: str | None) -> Theme:
    if colourless():
        return PLAIN
    on_white = os.environ.get("COLORFGBG", "").rpartition(";")[2] in ("7", "15")
    return LIGHT if chosen == LIGHT.name or (chosen is None and on_white) else DARK

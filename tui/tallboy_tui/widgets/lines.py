"""The base of the long lists and the transcript: only the lines in sight are ever drawn."""

from textual.binding import Binding
from textual.content import Content
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.style import Style

from tallboy_tui.core.base_app import BaseApp

MOVEMENT = [
    Binding("down,j", "move(1)", "down", show=False),
    Binding("up,k", "move(-1)", "up", show=False),
    Binding("pagedown,ctrl+d", "page(1)", "page down", show=False),
    Binding("pageup,ctrl+u", "page(-1)", "page up", show=False),
    Binding("home,g", "first", "first", show=False),
    Binding("end,G", "last", "last", show=False),
]


class Lines(ScrollView, can_focus=True, inherit_bindings=False):
    app: BaseApp
    ALLOW_SELECT = False
    BINDINGS = [*MOVEMENT]
    DEFAULT_CLASSES = "pane"
    ALLOW_MAXIMIZE = True

    @property
    def columns(self) -> int:
        return self.scrollable_content_region.width

    @property
    def page_height(self) -> int:
        return self.scrollable_content_region.height

    @property
    def top(self) -> int:
        return self.scroll_offset.y

    def jump(self, y: int) -> None:
        self.scroll_to(y=max(0, y), animate=False, force=True, immediate=True)

    def paint(self, content: Content, style: Style | None = None) -> Strip:
        line = content.truncate(self.columns, pad=True)
        return Strip(line.render_segments(style or self.visual_style))

    def paint_notice(self, notice: Content, y: int) -> Strip:
        """Line `y` of a pane that holds only `notice`, in its middle."""
        wrapped = notice.wrap(max(1, self.columns - 2))
        y -= max(0, (self.page_height - len(wrapped)) // 2)
        return self.paint(wrapped[y].center(self.columns) if 0 <= y < len(wrapped) else Content())

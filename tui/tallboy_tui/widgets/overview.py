"""The overview's cards, bars and chart."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Digits, Static

from tallboy_tui.formats import count
from tallboy_tui.text import bar, fit, lines, muted, spread, styled
from tallboy_tui.widgets.rows import Row, RowList

_LEVELS = " ▁▂▃▄▅▆▇█"
DAYS = 30


class Card(Vertical):
    """One number: large on a large screen."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.border_title = title
        self._large, self._small = Digits(), Static()

    def compose(self) -> ComposeResult:
        yield from (self._large, self._small)

    def show(self, value: str) -> None:
        if value != self._large.value:
            self._large.update(value)
            self._small.update(styled(value))


@dataclass
class Share:
    name: str
    number: int
    style: str = "$primary"


class Bars(RowList[Share]):
    def __init__(self, empty: Callable[[], Content], id: str) -> None:
        super().__init__(self._row, lambda share: share.name, empty=empty, id=id)

    def _row(self, share: Share) -> Row:
        most = max(1, *(other.number for other in self.entries))
        longest = max(len(other.name) for other in self.entries)

        def text(width: int) -> Content:
            name = fit(styled(share.name), min(longest, width * 2 // 5)) + " "
            return name + bar(share.number / most, width - name.cell_length, share.style)

        return Row(text, aside=muted(f"{share.number:,}".rjust(len(f"{most:,}"))))


class Activity(Widget):
    """Drawers by day, for the 30 days up to the last that has any."""

    ALLOW_SELECT = False
    _days: dict[date, int] = {}

    def show(self, activity: dict[str, int]) -> None:
        known = {date.fromisoformat(day): drawers for day, drawers in activity.items()}
        today = datetime.now(UTC).date()
        last = max((day for day in known if date(1970, 1, 1) <= day <= today), default=today)
        days = {day: known.get(day, 0) for day in (last - timedelta(ago) for ago in reversed(range(DAYS)))}
        if days != self._days:
            self._days = days
            self.border_subtitle = muted(
                f"{min(days):%-d %b} to {last:%-d %b %Y}, peak {count(max(days.values()), 'drawer')}"
            )
            self.refresh()

    def render(self) -> Content:
        width, height = self.size
        if not any(self._days.values()):
            return spread(muted("No activity yet"), Content(), width)
        step, most = max(1, width // DAYS), max(self._days.values())
        eighths = [max(round(8 * height * n / most), n > 0) for n in self._days.values()][-width:]

        def column(level: int, row: int) -> tuple[str, str]:
            glyph = _LEVELS[max(0, min(8, level - 8 * row))] if level or row else "▁"
            return (glyph * max(1, step - 1)).ljust(step), "$primary" if level else "$track"

        rows = (styled(*(column(level, row) for level in eighths)) for row in reversed(range(height)))
        return lines(*(row.center(width) for row in rows))

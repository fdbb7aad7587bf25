"""The overview's cards, bars and chart."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from tallboy.wording import count
from tallboy_tui.core.text import bar, fit, lines, muted, styled
from tallboy_tui.widgets.rows import Row, RowList

_LEVELS = " ▁▂▃▄▅▆▇█"
COLUMNS = 36
MAX_DAYS = 30 * COLUMNS


class Card(Static):
    """One number, and a caption where there is room for it."""

    def __init__(self, title: str) -> None:
        super().__init__(id=f"card-{title.lower()}")
        self.border_title = title

    def show(self, value: str, caption: str) -> None:
        content = lines((value, "bold $primary"), muted(caption))
        if content != self.content:
            self.update(content)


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
    """Drawers over time up to today. A column is a day, or as many as it takes to reach back to the first."""

    ALLOW_SELECT = False
    _columns: list[int] = []

    def show(self, activity: dict[str, int]) -> None:
        today = datetime.now(UTC).date()
        ages = {(today - date.fromisoformat(day)).days: drawers for day, drawers in activity.items()}
        ages = {age: drawers for age, drawers in ages.items() if 0 <= age < MAX_DAYS}
        days = max(ages, default=0) // COLUMNS + 1
        columns = [0] * COLUMNS
        for age, drawers in ages.items():
            columns[-1 - age // days] += drawers
        if columns != self._columns:
            self._columns = columns
            first = today - timedelta(days * COLUMNS - 1)
            peak = f"peak {max(columns):,} in {count(days, 'day')}"
            self.border_subtitle = muted(f"since {first.day} {first:%b %Y} · {peak}" if ages else "")
            self.refresh()

    def render(self) -> Content:
        width, height = self.size
        if not any(self._columns):
            return muted("No activity yet").center(width)
        step, most = max(1, width // COLUMNS), max(self._columns)
        eighths = [max(round(8 * height * n / most), n > 0) for n in self._columns][-width:]

        def cell(level: int, row: int) -> tuple[str, str]:
            glyph = _LEVELS[max(0, min(8, level - 8 * row))] if level or row else "."
            return (glyph * max(1, step - 1)).ljust(step), "$primary" if level else "$track"

        rows = (styled(*(cell(level, row) for level in eighths)) for row in reversed(range(height)))
        return lines(*(row.pad_left(max(0, width - row.cell_length) // 2) for row in rows))

"""Pick one of several things, typing to narrow them. The command palette is one of these."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding

from tallboy import AsyncClient
from tallboy.methods.organising import Wing
from tallboy.wire import MAX_LIMIT
from tallboy.wording import count
from tallboy_tui.core.link import reads
from tallboy_tui.core.text import muted, notice, styled
from tallboy_tui.dialogs.base import Dialog
from tallboy_tui.widgets.fields import Field, SearchBar
from tallboy_tui.widgets.rows import Row, RowList


@dataclass(eq=False)
class Option:
    label: str
    run: Callable[[], object]
    note: str = ""
    style: str = ""


class Chooser(Dialog[None]):
    BINDINGS = [
        Binding("down,ctrl+n", "move(1)"),
        Binding("up,ctrl+p", "move(-1)"),
        Binding("pagedown", "move(10)"),
        Binding("pageup", "move(-10)"),
        Binding("enter", "choose"),
    ]

    def __init__(
        self, heading: str, options: Sequence[Option] | Callable[[], Awaitable[list[Option]]]
    ) -> None:
        super().__init__(heading, "↑↓ move · enter choose · esc cancel")
        self._source = options
        self._options: Sequence[Option] | None = None
        self._field = Field(placeholder="Type to narrow")
        self._rows = RowList(
            _row, id, empty=lambda: muted("Loading…") if self._options is None else notice("No matches")
        )
        self._rows.can_focus = False
        self._narrowed_to: str | None = None
        self._chosen_early = False

    def contents(self) -> ComposeResult:
        yield from (SearchBar("›", self._field), self._rows)

    def on_mount(self) -> None:
        self.set_focus(self._field)
        self._fetch(self._source) if callable(self._source) else self._offer(self._source)

    @reads
    async def _fetch(self, source: Callable[[], Awaitable[list[Option]]]) -> None:
        self._offer(await source())

    def _offer(self, options: Sequence[Option]) -> None:
        self._options = options
        self._rows.styles.height = max(3, min(len(options), 14))
        self._narrow()
        if self._chosen_early:
            self.action_choose()

    def on_input_changed(self) -> None:
        self._narrow()

    def _narrow(self) -> None:
        typed = self._field.value.casefold()
        if self._options is not None and typed != self._narrowed_to:
            self._narrowed_to = typed
            fitting = [o for o in self._options if all(word in o.label.casefold() for word in typed.split())]
            self._rows.show(sorted(fitting, key=partial(_distance, typed)), keep=False)

    def action_move(self, step: int) -> None:
        self._narrow()
        self._rows.action_move(step)

    def action_choose(self) -> None:
        self._chosen_early = self._options is None
        self._narrow()
        if (option := self._rows.current) and self.is_active:
            self.dismiss(None)
            self.app.after_dialog(option.run)


def _distance(typed: str, option: Option) -> tuple[bool, bool]:
    label = option.label.casefold()
    return label != typed, not label.startswith(typed)


def _row(option: Option) -> Row:
    return Row(styled((option.label, option.style)), aside=muted(option.note))


async def all_wings(client: AsyncClient) -> list[Wing]:
    """The largest first."""
    page = await client.wings(limit=MAX_LIMIT)
    wings = page.items
    while page.cursor:
        page = await client.wings(limit=MAX_LIMIT, cursor=page.cursor)
        wings += page.items
    return sorted(wings, key=lambda wing: -wing.drawers)


async def wing_options(client: AsyncClient, choose: Callable[[str], object]) -> list[Option]:
    wings = await all_wings(client)
    return [Option(wing.name, partial(choose, wing.name), count(wing.drawers, "drawer")) for wing in wings]

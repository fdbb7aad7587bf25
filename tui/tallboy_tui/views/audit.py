"""Who asked for what, and what they were given."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Vertical
from textual.content import Content

from tallboy.display import shorten
from tallboy.methods import METHODS
from tallboy.methods.privacy import AuditEntry
from tallboy.records import Item
from tallboy.times import full_time
from tallboy.wording import count
from tallboy_tui.core.base_app import Subject, of_item
from tallboy_tui.core.link import Changes, reads
from tallboy_tui.core.text import clock, dotted, fine_print, fit, hint, lines, muted, notice, styled
from tallboy_tui.views.base import ON_ITEMS, View
from tallboy_tui.views.filters import PERIODS
from tallboy_tui.widgets.items import fetch_items, item_row
from tallboy_tui.widgets.paged import PagedList
from tallboy_tui.widgets.pane import Pane
from tallboy_tui.widgets.rows import Row, RowList

MAX_SERVED = 100
COMMON_METHODS = ("context", "search", "remember", "forget", "flush")


class Audit(View):
    TITLE = "Audit"
    ABOUT = (
        "Every call as it happens, with the items it served or changed. The dashboard's reading is left out."
    )
    BINDINGS = [
        Binding("enter", "open", "open", tooltip="Go to the items served, then open one"),
        Binding("f", "filter", "filter", tooltip="Filter by method, time or session"),
        *ON_ITEMS,
    ]

    def __init__(self) -> None:
        super().__init__()
        self.rows: PagedList[AuditEntry] = PagedList(_row, lambda entry: entry.id, empty=self._empty)
        self._entry = Pane("entry")
        self._entry.can_focus = False
        self.served: RowList[Item] = RowList(
            item_row, lambda item: item.id, empty=self._none_served, roomy=True
        )

    def compose(self) -> ComposeResult:
        yield Container(self.rows, Vertical(self._entry, self.served, id="call"), classes="split")

    def reload(self) -> None:
        parameters = self.filters.parameters()
        self.rows.border_title = dotted("Calls", self.filters.chips())
        self.rows.load(lambda cursor, limit: self.client.audit(**parameters, cursor=cursor, limit=limit))

    def _empty(self) -> Content:
        if self.filters.values:
            return notice("No matches", hint("esc", "clears the filters"))
        return notice("No calls yet", "What your agents ask for appears here.", hint("S", "connects them"))

    def _none_served(self) -> Content:
        entry = self.rows.current
        return muted(
            "" if entry is None else "Erased since, or not items" if entry.ids else "Nothing was served"
        )

    async def update(self, changes: Changes) -> None:
        if changes.types != {"embedded"}:
            await self.rows.update(changes.removals)
        if changes.removals:
            self._show(keep=True)

    def on_row_list_moved(self, moved: RowList.Moved) -> None:
        if moved.rows is self.rows:
            self._show(keep=False)

    @reads
    async def _show(self, keep: bool) -> None:
        entry = self.rows.current
        self._entry.show(_details(entry) if entry else Content(), entry.method if entry else "")
        items = await fetch_items(self.client, entry.ids[:MAX_SERVED], entry.session) if entry else []
        total = len(entry.ids) if entry else 0
        self.served.border_title = dotted(
            "Items", muted(f"{len(items)} of {total}") if len(items) < total else None
        )
        self.served.show(items, keep=keep)

    def subject(self) -> Subject | None:
        return of_item(self.served.current) if self.screen.focused is self.served else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return bool(self.served.entries) if action == "open" else super().check_action(action, parameters)

    async def action_open(self) -> None:
        if self.screen.focused is not self.served:
            self.screen.set_focus(self.served)
        elif item := self.served.current:
            await self.home.open_item(item)

    def action_filter(self) -> None:
        entry = self.rows.current
        self.offer_filters(
            *self.filters.options("session", [entry.session] if entry and entry.session else []),
            *self.filters.options("since", PERIODS, "time"),
            *self.filters.options("method", dict.fromkeys((*COMMON_METHODS, *sorted(METHODS)))),
        )


def _row(entry: AuditEntry) -> Row:
    what = (entry.error, "$error") if entry.error else shorten(entry.query or "", 200)
    return Row(
        styled(
            muted(clock(entry.time) + " "),
            fit(styled((entry.method, "bold")), 11),
            " ",
            fit(muted(entry.client or ""), 11),
            " ",
            what,
        ),
        aside=muted(count(len(entry.ids), "item") if entry.ids else ""),
    )


def _details(entry: AuditEntry) -> Content:
    about = (full_time(entry.time), entry.client, entry.wing, f"{entry.duration_ms:,.0f} ms", entry.session)
    parts = (
        entry.query,
        entry.error and (entry.error, "$error"),
        fine_print(*about),
    )
    return lines(*filter(None, parts))

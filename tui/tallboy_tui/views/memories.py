"""The notes stored on purpose."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.content import Content

from tallboy.records import Item, Page
from tallboy.words import MEMORY_TYPES, ROOMS
from tallboy_tui.core.base_app import Subject, of_item
from tallboy_tui.core.link import Changes, writes
from tallboy_tui.core.text import dotted, hint, notice, styled
from tallboy_tui.dialogs.memory import MemoryForm
from tallboy_tui.views.base import ON_ITEMS, WING, View
from tallboy_tui.widgets import empty
from tallboy_tui.widgets.items import gauge, item_row
from tallboy_tui.widgets.paged import PagedList
from tallboy_tui.widgets.pane import Preview
from tallboy_tui.widgets.rows import Row, RowList

MAX_EDITED = 50_000
UNREVIEWED, KEPT = "promoted", "kept"
"""The tag that the gate gives, and the one that takes its place."""


class Memories(View):
    TITLE = "Memories"
    ABOUT = (
        "Notes stored on purpose, by you or an agent. The bar is salience: it rises when a memory is used and "
        "fades with time, unless the memory is pinned (★). Archiving hides a memory; forgetting erases it. "
        "Review lists the rules and decisions that Tallboy took from what you typed."
    )
    BINDINGS = [
        Binding("n", "new", "new", tooltip="Write a new memory"),
        Binding("e,enter", "edit", "edit", tooltip="Edit this memory"),
        Binding("r", "review", "review", tooltip="Review the promoted memories, or show all"),
        Binding("K", "keep", "keep", tooltip="Keep this promoted memory, and take it off the review list"),
        Binding("d", "drop", "drop", tooltip="Archive this promoted memory, so that no agent is told it"),
        Binding("p", "pin", "pin", tooltip="Pin or unpin"),
        Binding("a", "restore", "restore", tooltip="Restore from the archive"),
        *ON_ITEMS,
        Binding("A", "archived", "archived", tooltip="Show the archived memories, or the others"),
        WING,
        Binding("f", "filter", "filter", tooltip="Filter by type or room"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.rows: PagedList[Item] = PagedList(_row, lambda memory: memory.id, empty=self._empty, roomy=True)
        self._preview = Preview()

    def compose(self) -> ComposeResult:
        yield Container(self.rows, self._preview, classes="split")

    def reload(self) -> None:
        self.rows.border_title = dotted("Memories", self.filters.chips())
        self.rows.load(self._fetch)

    async def _fetch(self, cursor: str | None, limit: int) -> Page[Item]:
        return await self.client.list(kind="memory", **self.filters.parameters(), cursor=cursor, limit=limit)

    @property
    def _reviewing(self) -> bool:
        return self.filters.values.get("tag") == UNREVIEWED

    def _empty(self) -> Content:
        if self.filters.values == {"tag": UNREVIEWED}:
            return notice(
                "Nothing to review",
                "Rules that you give your agents appear here.",
                hint("r", "shows all memories"),
            )
        if self.filters.values:
            return empty.no_matches(self.app.link, hint("esc", "clears the filters"))
        return notice(
            "No memories yet", "They are notes kept on purpose, by you or an agent.", hint("n", "writes one")
        )

    async def update(self, changes: Changes) -> None:
        if changes.types - {"embedded", "activity"}:  # Being served raises salience.
            await self.rows.update(changes.removals)

    def on_row_list_moved(self, moved: RowList.Moved) -> None:
        self._preview.show_item(self.rows.current)

    def subject(self) -> Subject | None:
        return of_item(self.rows.current)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        memory = self.rows.current
        if action in ("keep", "drop"):
            return memory is not None and UNREVIEWED in (memory.tags or ()) and not memory.archived
        if action in ("edit", "pin", "restore"):
            return memory is not None and (action != "restore" or memory.archived)
        return super().check_action(action, parameters)

    def action_new(self) -> None:
        self.app.push_screen(MemoryForm(wing=self.filters.values.get("wing")))

    def action_edit(self) -> None:
        memory = self.rows.current
        if memory and len(memory.text) > MAX_EDITED:
            self.notify("This memory is too long to edit here. Use `tallboy update`.", severity="warning")
        else:
            self.app.push_screen(MemoryForm(memory))

    def action_pin(self) -> None:
        if memory := self.rows.current:
            self._keep(memory, pinned=not memory.pinned)

    def action_review(self) -> None:
        self.filters.set(tag=None if self._reviewing else UNREVIEWED)

    def action_keep(self) -> None:
        if memory := self.rows.current:
            self._keep(memory, pinned=None)

    def action_drop(self) -> None:
        self.action_archive()

    @writes
    async def _keep(self, memory: Item, *, pinned: bool | None) -> None:
        old = memory.tags or []
        tags = [KEPT if tag == UNREVIEWED else tag for tag in old] if UNREVIEWED in old else None
        await self.client.update(id=memory.id, session=memory.session, pinned=pinned, tags=tags)
        self.app.link.changed("changed")

    def action_restore(self) -> None:
        self.action_archive()

    def action_archived(self) -> None:
        self.filters.set(archived="archived" not in self.filters.values)

    def action_filter(self) -> None:
        self.offer_filters(
            self.filters.switch("archived", "archived"),
            *self.filters.options("type", MEMORY_TYPES),
            *self.filters.options("room", ROOMS),
        )


def _row(memory: Item) -> Row:
    row = item_row(memory)
    row.aside = gauge(memory.salience or 0, 6)
    if memory.pinned:
        row.icon = styled(("★", f"${memory.room}"))
    return row

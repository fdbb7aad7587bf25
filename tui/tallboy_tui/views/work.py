"""What the agents did: their commands, the failures with their fixes, and the files they changed."""

from functools import partial
from typing import Any

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.content import Content

from tallboy.errors import NotFound
from tallboy.records import Page, Step
from tallboy.wire import MAX_LIMIT
from tallboy_tui.core.base_app import Subject
from tallboy_tui.core.link import Changes, reads
from tallboy_tui.core.text import hint, notice, styled
from tallboy_tui.views.base import WING
from tallboy_tui.views.filters import PERIODS
from tallboy_tui.views.searchable import Searchable
from tallboy_tui.widgets import empty, steps
from tallboy_tui.widgets.paged import PagedList
from tallboy_tui.widgets.pane import Pane
from tallboy_tui.widgets.reader import Place
from tallboy_tui.widgets.rows import Row, RowList

LISTS = ("Commands", "Failures", "Files")


class Work(Searchable):
    TITLE = "Work"
    ABOUT = (
        "What the agents did, newest first: commands with their output, failures with what mended them, "
        "and changed files with the requests behind them."
    )
    BINDINGS = [
        Binding("enter", "results", "go to the list"),
        Binding("enter", "open", "open", tooltip="Open in its conversation"),
        Binding("right,l", "list(1)", "next list", tooltip="Next of commands, failures and files"),
        Binding("left,h", "list(-1)", "previous list", show=False),
        Binding("slash,ctrl+f", "search", "narrow", tooltip="Only commands or paths with some text"),
        WING,
        Binding("f", "filter", "filter", tooltip="Filter by agent or time"),
        Binding("y", "copy", "copy", tooltip="Copy the command or the path"),
    ]

    def __init__(self) -> None:
        super().__init__("Part of a command or path")
        self.listed = "Commands"
        self.rows: PagedList[Step] = PagedList(
            _row, lambda step: (step.id, *step.paths[:1]), empty=self._empty, roomy=True
        )
        self._details = Pane()

    def compose(self) -> ComposeResult:
        yield self.bar
        yield Container(self.rows, self._details, classes="split")

    def reload(self, delay: float = 0) -> None:
        parameters, text = self.filters.parameters(), self.bar.field.value
        self.bar.show_filters(self.filters.chips())
        self.rows.border_title = Content(" ").join(
            styled((f" {name} ", "reverse" if name == self.listed else "not bold $muted")) for name in LISTS
        )
        if self.listed == "Files":
            self.rows.load(partial(self._files, parameters, text, set()), delay)
            return
        parameters |= {"step_kind": "command", "failed": self.listed == "Failures" or None}
        list_steps = partial(self.client.steps, **parameters, command=text or None)
        self.rows.load(lambda cursor, limit: list_steps(cursor=cursor, limit=limit), delay)

    async def _files(
        self, parameters: dict[str, Any], text: str, seen: set[str], cursor: str | None, limit: int
    ) -> Page[Step]:
        """Each file once, as its latest edit with no other path."""
        if cursor is None:
            seen.clear()
        found: list[Step] = []
        while True:
            page = await self.client.steps(
                **parameters, step_kind="edit", cursor=cursor, limit=MAX_LIMIT // 4
            )
            for step in page.items:
                for path in () if step.failed or step.stopped else step.paths:
                    if text in path and path not in seen:
                        seen.add(path)
                        found.append(replace(step, paths=[path]))
            if not (cursor := page.cursor) or len(found) >= limit:
                return Page(found, cursor)

    def _empty(self) -> Content:
        if self.filters.values or self.bar.field.value:
            return empty.no_matches(self.app.link, hint("esc", "clears the text, then the filters"))
        if self.app.link.backfilling:
            return empty.nothing_recorded(self.app.link)
        return notice(f"No {self.listed.lower()} yet", "What your agents run and change appears here.")

    async def update(self, changes: Changes) -> None:
        if changes.removals:
            self._details.show(Content())  # It may tell of what is gone.
        if changes.stored:
            await self.rows.update(changes.removals)
            self._tell()

    def on_row_list_moved(self, moved: RowList.Moved) -> None:
        self._details.show(Content())
        self._details.action_first()
        self._tell()

    @reads
    async def _tell(self) -> None:
        step = self.rows.current
        if step and (step.kind == "edit") == (self.listed == "Files"):
            try:
                self._details.show(await self._told(step), steps.title(step))
            except NotFound:
                self._details.show_notice(notice("This is gone"))

    async def _told(self, step: Step) -> Content:
        if self.listed == "Failures":
            width = self._details.size.width - self._details.styles.scrollbar_size_vertical
            return await steps.of_failure(self.client, step, width)
        return await (steps.of_file if self.listed == "Files" else steps.of_command)(self.client, step)

    def on_resize(self) -> None:
        self.call_after_refresh(self._tell)

    def subject(self) -> Subject | None:
        if (step := self.rows.current) is None:
            return None
        noun, text = (
            ("path", step.paths[0]) if step.kind == "edit" else ("command", step.command or step.tool)
        )
        return Subject(noun, text, step.call, session=step.session, wing=step.wing)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        typing = self.screen.focused is self.bar.field
        return typing if action == "results" else not typing and super().check_action(action, parameters)

    async def action_open(self) -> None:
        if step := self.rows.current:
            await self.home.read(step.session, Place(step.call))

    def action_list(self, step: int) -> None:
        self.listed = LISTS[(LISTS.index(self.listed) + step) % len(LISTS)]
        self.reload()

    def action_filter(self) -> None:
        self.offer_filters(
            *self.filters.options("since", PERIODS, "time"),
            *self.filters.options("agent", self.app.link.agents),
        )


def _row(step: Step) -> Row:
    return steps.file_row(step) if step.kind == "edit" else steps.command_row(step)

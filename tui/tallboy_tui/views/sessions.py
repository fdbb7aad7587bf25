"""The conversations, latest first, each beside its beginning."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.content import Content

from tallboy.display import shorten
from tallboy.records import Session
from tallboy.times import full_time
from tallboy.wording import count
from tallboy_tui.core.base_app import Subject
from tallboy_tui.core.link import Changes
from tallboy_tui.core.text import dotted, fine_print, hint, muted, short_time, styled
from tallboy_tui.dialogs import erasing
from tallboy_tui.views.base import WING, View
from tallboy_tui.views.filters import PERIODS
from tallboy_tui.widgets import empty
from tallboy_tui.widgets.paged import PagedList
from tallboy_tui.widgets.reader import Reader
from tallboy_tui.widgets.rows import Row, RowList


class Sessions(View):
    TITLE = "Sessions"
    ABOUT = "Every conversation with an agent, the latest first."
    BINDINGS = [
        Binding("enter", "open", "read", tooltip="Read the conversation"),
        Binding("F", "open(True)", "follow", tooltip="Follow the conversation from its end"),
        WING,
        Binding("f", "filter", "filter", tooltip="Filter by agent or time"),
        Binding("x,delete", "forget", "forget", tooltip="Forget the whole session"),
        Binding("s", "save", "save", tooltip="Save the session as Markdown"),
        Binding("y", "copy", "copy id", tooltip="Copy the session's id"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.rows: PagedList[Session] = PagedList(
            _row, lambda session: session.id, empty=self._empty, roomy=True
        )
        self._reader = Reader()

    def compose(self) -> ComposeResult:
        yield Container(self.rows, self._reader, classes="split")

    def reload(self) -> None:
        parameters = self.filters.parameters()
        self.rows.border_title = dotted("Sessions", self.filters.chips())
        self.rows.load(lambda cursor, limit: self.client.sessions(**parameters, cursor=cursor, limit=limit))

    def _empty(self) -> Content:
        if self.filters.values:
            return empty.no_matches(self.app.link, hint("esc", "clears the filters"))
        return empty.nothing_recorded(self.app.link)

    async def update(self, changes: Changes) -> None:
        if changes.stored:
            await self.rows.update(changes.removals)
            await self._reader.update(changes.removals)

    def on_row_list_moved(self, moved: RowList.Moved) -> None:
        session = self.rows.current
        about = (session.wing, session.agent, full_time(session.started)) if session else ()
        self._reader.border_title = dotted(*about)
        if (session_id := session.id if session else None) != self._reader.session:
            self._reader.open(session_id)

    def subject(self) -> Subject | None:
        session = self.rows.current
        return Subject("session", session.id, session=session.id, wing=session.wing) if session else None

    async def action_open(self, follow: bool = False) -> None:
        if session := self.rows.current:
            await self.home.read(session.id, follow=follow)

    def action_forget(self) -> None:
        if session := self.rows.current:
            erasing.ask(self.app, erasing.of_session(session.id, session.title or ""))

    def action_filter(self) -> None:
        self.offer_filters(
            *self.filters.options("since", PERIODS, "time"),
            *self.filters.options("agent", self.app.link.agents),
        )


def _row(session: Session) -> Row:
    automatic = "automatic" if session.automatic else None
    about = (session.wing, session.agent, automatic, count(session.messages, "message"))
    return Row(
        lambda width: styled(shorten(session.title or session.id, width)),
        icon=muted("›"),
        label=muted(f"{session.wing}, automatic" if automatic else session.wing),
        detail=fine_print(*about),
        aside=muted(short_time(session.ended)),
    )

"""One conversation, filling the screen."""

from textual.app import ComposeResult
from textual.binding import Binding

from tallboy.display import shorten
from tallboy.records import Item, Session
from tallboy.wording import count
from tallboy_tui.core.base_app import Subject
from tallboy_tui.core.link import Changes, reads
from tallboy_tui.core.text import Highlighter, dotted, fine_print
from tallboy_tui.dialogs import erasing
from tallboy_tui.views.base import TAKE, View
from tallboy_tui.widgets.reader import Reader


class Conversation(View):
    TITLE = "Conversation"
    ABOUT = "A whole session. Tool steps and thinking are collapsed to a line each until you open them."
    BINDINGS = [
        Binding("escape", "screen.back", "back", tooltip="Go back"),
        Binding("enter,space", "expand", "expand", tooltip="Open or collapse this message"),
        Binding("v", "exact", "exact", tooltip="Switch between Markdown and the exact text"),
        Binding("F,f", "follow", "follow", tooltip="Follow new messages, or stop"),
        Binding("x,delete", "forget", "forget", tooltip="Forget this message"),
        Binding("n", "turn(1)", "next turn", tooltip="Next thing said, past the tool steps"),
        Binding("p", "turn(-1)", "previous", tooltip="Previous thing said"),
        *TAKE,
    ]

    def __init__(self) -> None:
        super().__init__()
        self.reader = Reader()
        self._session: Session | None = None

    def compose(self) -> ComposeResult:
        yield self.reader

    def read(self, session: str, hit: Item | None, highlighter: Highlighter, *, follow: bool) -> None:
        self._session, self.reader.border_title, self.reader.highlighter = None, "", highlighter
        self.reader.open(session, hit, tail=follow)
        self._describe()

    @reads
    async def _describe(self) -> None:
        page = await self.client.sessions(session=self.reader.session)
        self._session = next((session for session in page.items if session.id == self.reader.session), None)
        if session := self._session:
            about = (session.wing, session.agent, count(session.messages, "message"))
            title = shorten(session.title or session.id, self.app.size.width // 3)
            self.reader.border_title = dotted(title, fine_print(*about))
        else:
            self.reader.border_title = ""

    async def update(self, changes: Changes) -> None:
        if changes.stored:
            await self.reader.update(changes.removals)
            self._describe()

    def subject(self) -> Subject | None:
        message, wing = self.reader.current, self._session.wing if self._session else None
        if message is None:
            return None
        return Subject("message", message.text, message.id, session=self.reader.session, wing=wing)

    def action_forget(self) -> None:
        if subject := self.subject():
            erasing.ask(self.app, erasing.of_subjects([subject]))

    def action_expand(self) -> None:
        self.reader.toggle()

    def action_exact(self) -> None:
        self.reader.exact = not self.reader.exact
        self.reader.redraw()

    def action_follow(self) -> None:
        self.reader.follow(not self.reader.following)

    def action_turn(self, step: int) -> None:
        self.reader.turn(step)

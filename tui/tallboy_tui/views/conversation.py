"""One conversation, filling the screen."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from tallboy.display import shorten
from tallboy.records import Item, Session
from tallboy.wording import count
from tallboy_tui.core.base_app import Subject
from tallboy_tui.core.link import Changes, reads
from tallboy_tui.core.text import Highlighter, dotted, fine_print, hint
from tallboy_tui.dialogs import erasing
from tallboy_tui.dialogs.base import Ask
from tallboy_tui.views.base import TAKE, View
from tallboy_tui.widgets.reader import Place, Reader

FIND_PAGE = 500


class Conversation(View):
    TITLE = "Conversation"
    ABOUT = "A whole session. Tool steps and thinking are collapsed to a line each until you open them."
    BINDINGS = [
        Binding("escape", "back", "back", tooltip="End the find; go back"),
        Binding("slash,ctrl+f", "find", "find", tooltip="Find text in this conversation"),
        Binding("enter,space", "expand", "expand", tooltip="Open or collapse this message"),
        Binding("o", "fold", "tools", tooltip="Fold the tool traffic away, or show it"),
        Binding("v", "exact", "exact", tooltip="Switch between Markdown and the exact text"),
        Binding("F,f", "follow", "follow", tooltip="Follow new messages, or stop"),
        Binding("x,delete", "forget", "forget", tooltip="Forget this message"),
        Binding("n", "turn(1)", "next", tooltip="Next match; else the next thing said, past the tool steps"),
        Binding("p,N", "turn(-1)", "previous", tooltip="Previous match, or thing said"),
        *TAKE,
    ]

    def __init__(self) -> None:
        super().__init__()
        self.reader = Reader()
        self._session: Session | None = None
        self._phrase = ""
        """What is being found; empty when nothing is."""

    def compose(self) -> ComposeResult:
        yield self.reader

    def read(self, session: str, hit: Item | Place | None, highlighter: Highlighter, *, follow: bool) -> None:
        self._session, self.reader.border_title, self.reader.highlighter = None, "", highlighter
        self._phrase, self.reader.note = "", Content()
        self.reader.tools |= hit is not None  # It may be among them.
        self.reader.open(session, Place(hit.id, hit.text) if hit else None, tail=follow)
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
        self._find(step) if self._phrase else self.reader.turn(step)

    def action_fold(self) -> None:
        reader, message = self.reader, self.reader.current
        reader.tools = not reader.tools
        place = Place(message.id, opened=False) if message and not reader.following else None
        reader.open(reader.session, place, tail=reader.following)

    def action_find(self) -> None:
        question = "Text in this conversation, in any case. Then n and p go to the next and the previous."
        self.app.push_screen(Ask("Find", question, self._begin_find, self._phrase))

    def _begin_find(self, phrase: str) -> None:
        self._phrase, self.reader.highlighter = phrase, Highlighter(phrase, any_case=True)
        self._find(0)

    @reads
    async def _find(self, step: int) -> None:
        """Go to the match after the cursor, before it, or with 0 from it on. It wraps around."""
        reader, session, words = self.reader, self.reader.session or "", self.reader.highlighter
        here = reader.current.id if reader.current else None
        places: list[Place] = []
        cursor, index = None, 0
        while True:  # Read anew each time: only a part is loaded, and the session may have grown.
            page = await self.client.transcript(
                session=session, cursor=cursor, limit=FIND_PAGE, tools=reader.tools
            )
            for message in page.items:
                spans = words.phrases(message.text)
                if message.id == here:
                    index = len(places) + (bool(spans) if step > 0 else step)
                if spans:
                    places.append(Place(message.id, message.text[slice(*spans[0])]))
            if not (cursor := page.cursor):
                break
        if words is not reader.highlighter:
            return
        phrase = f"“{shorten(words.query, 24)}”"
        if places:
            index %= len(places)
            reader.note = dotted(
                f"{phrase} {index + 1} of {len(places)}", hint("n", "next"), hint("p", "previous")
            )
            reader.open(session, places[index])
        else:
            reader.note = dotted((f"{phrase} is not here", "$warning"))
            reader.redraw()

    async def action_back(self) -> None:
        if self._phrase:
            self._phrase, self.reader.note, self.reader.highlighter = "", Content(), Highlighter()
            self.reader.redraw()
        else:
            await self.screen.run_action("back")

"""Write a memory, or edit one."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static, TextArea

from tallboy import TallboyError
from tallboy.display import harmless
from tallboy.records import Item
from tallboy.words import MEMORY_TYPES, MemoryType
from tallboy_tui.core.link import writes
from tallboy_tui.core.text import muted, styled
from tallboy_tui.dialogs.base import Choice, Dialog
from tallboy_tui.widgets.fields import Field


class TypePicker(Widget, can_focus=True):
    BINDINGS = [Binding("right,l,space", "step(1)"), Binding("left,h", "step(-1)")]

    def __init__(self, value: MemoryType) -> None:
        super().__init__()
        self.value = value

    def action_step(self, step: int) -> None:
        self.value = MEMORY_TYPES[(MEMORY_TYPES.index(self.value) + step) % len(MEMORY_TYPES)]
        self.refresh()

    def on_click(self) -> None:
        self.action_step(1)

    def render(self) -> Content:
        return styled("‹ ", self.value.replace("_", " "), " ›")


class MemoryForm(Dialog[None]):
    BINDINGS = [Binding("ctrl+s", "save")]

    def __init__(self, memory: Item | None = None, wing: str | None = None) -> None:
        super().__init__("Edit memory" if memory else "New memory", "tab next · ctrl+s save · esc cancel")
        self._memory = memory
        self._before = harmless(memory.text) if memory else ""
        self._text = TextArea(self._before, compact=True, placeholder="What should agents remember?")
        self._text.cursor_blink = self._text.highlight_cursor_line = False
        self._type = TypePicker((memory and memory.type) or "conversation")
        self._summary = Field((memory and memory.summary) or "", "optional")
        self._tags = Field(", ".join((memory and memory.tags) or ()), "separated by commas")
        self._wing = Field(wing or "", "empty: all wings")
        self._problem = Static(classes="problem")
        self._untouched = (self._summary.value, self._tags.value)
        self._saving = False

    def contents(self) -> ComposeResult:
        yield self._text
        rows: dict[str, Widget] = {"type": self._type, "summary": self._summary, "tags": self._tags}
        for label, field in (rows if self._memory else rows | {"wing": self._wing}).items():
            yield Horizontal(Static(muted(label), classes="label"), field, classes="labelled")
        yield Horizontal(self._problem, Choice("Save", "save"), Choice("Cancel", "cancel"), classes="choices")

    def on_mount(self) -> None:
        self.set_focus(self._text)
        self._text.move_cursor(self._text.document.end)

    def on_text_area_changed(self) -> None:
        if self._text.text != (pasted := harmless(self._text.text)):
            self._text.text = pasted

    def action_save(self) -> None:
        if not self._text.text.strip():
            self._problem.update(styled("A memory needs some text."))
        elif not self._saving:
            self._saving = True
            self._save()

    @writes
    async def _save(self) -> None:
        try:
            await self._store()
        except TallboyError as error:
            self._saving = False
            self._problem.update(styled(str(error)))
            return
        self.app.link.changed("changed")
        if self.is_active:
            self.dismiss(None)

    async def _store(self) -> None:
        client, text, summary = self.app.link.client, self._text.text, self._summary.value
        tags = [tag.strip() for tag in self._tags.value.split(",") if tag.strip()]
        if self._memory is None:
            wing = self._wing.value.strip() or None
            await client.remember(
                text=text, type=self._type.value, summary=summary or None, tags=tags, wing=wing
            )
            return
        # The form shows a harmless copy of each field, so only what was edited is written back.
        await client.update(
            id=self._memory.id,
            session=self._memory.session,
            type=self._type.value,
            text=text if text != self._before else None,
            summary=summary if summary != self._untouched[0] else None,
            tags=tags if self._tags.value != self._untouched[1] else None,
        )

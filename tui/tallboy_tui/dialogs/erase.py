"""The one way anything is erased: a preview, a question that defaults to no, and a receipt."""

from dataclasses import dataclass
from typing import Literal

from msgspec.structs import asdict, replace
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from tallboy import TallboyError, receipts
from tallboy.display import harmless
from tallboy.methods.organising import SetWing
from tallboy.methods.privacy import Flush, Forget, Pause
from tallboy.records import Receipt
from tallboy_tui.background import reads, writes
from tallboy_tui.dialogs.base import Choice, Dialog
from tallboy_tui.text import Part, lines, muted, styled
from tallboy_tui.widgets.fields import Field

MAX_NAMED = 3
ANY_SPELLING = "Forget any spelling…"


@dataclass
class Erasure:
    heading: str
    call: Forget | Flush
    about: Content
    name: str | None = None
    """What the user must type first."""
    exclude: SetWing | Pause | None = None
    """The call that stops recording what is erased."""


class EraseDialog(Dialog[None]):
    BINDINGS = [Binding("enter", "typed")]

    def __init__(self, erasure: Erasure) -> None:
        super().__init__(erasure.heading, "pgdn scroll · tab next · esc cancel")
        self._erasure = erasure
        self.stage: Literal["counting", "asking", "erasing", "over"] = "counting"
        self._report = Static(classes="paragraph")
        self._prompt = Static(styled("Type ", (erasure.name or "", "bold"), " to confirm:"))
        self._field = Field()
        self._cancel = Choice("Cancel", "cancel")
        self._erase = Choice("Exclude and erase" if erasure.exclude else "Erase for good", "erase", "danger")

    def contents(self) -> ComposeResult:
        yield VerticalScroll(self._report, classes="report", can_focus=False)
        if self._erasure.name:
            yield from (self._prompt, self._field)
        yield Horizontal(self._cancel, self._erase, classes="choices")

    def on_mount(self) -> None:
        self.set_focus(self._field if self._erasure.name else self._cancel)
        self._say(muted("Counting…"))
        self._preview()

    def _say(self, *parts: Part) -> None:
        self._report.update(lines(self._erasure.about, "", *parts))

    @reads
    async def _preview(self) -> None:
        try:
            receipt = await self.app.link.client.call(replace(self._erasure.call, dry_run=True))
        except TallboyError as error:
            self._finish("Nothing was erased", styled((str(error), "$error")))
            return
        if counts := _counts(receipt):
            verb = "This rewrites " if getattr(self._erasure.call, "text", None) else "This erases "
            self._say(styled(verb, counts), ("It cannot be undone.", "$error"), *_consequences(receipt))
        elif self._erasure.exclude:
            self._say("Nothing of it is stored.")
        else:
            report = lines(self._erasure.about, "", "Nothing stored matches.", *_consequences(receipt))
            self._finish("Nothing to erase", report)
            return
        self.stage = "asking"

    def action_typed(self) -> None:
        self.action_erase() if self._field.value else self.action_cancel()

    def action_erase(self) -> None:
        name = self._erasure.name
        if name and self._field.value != harmless(name, one_line=True):
            self._prompt.update(styled(("That is not the name. ", "$error"), "Type ", (name, "bold"), ":"))
            self.set_focus(self._field)
        elif self.stage == "asking":
            self.stage = "erasing"
            self._say(muted("Erasing…"))
            self._carry_out()

    @writes
    async def _carry_out(self) -> None:
        link, call = self.app.link, self._erasure.call
        try:
            if self._erasure.exclude:
                await link.client.call(self._erasure.exclude)
            receipt = await link.client.call(call)
        except TallboyError as error:
            self._finish("The erasure did not finish", styled((str(error), "$error")))
        else:
            self.frame.add_class("-done")
            done = styled(("✓ Erased ", "bold $success"), _counts(receipt) or "nothing")
            self._finish("Receipt", lines(done, *_consequences(receipt)))
        link.changed("erased")

    def _finish(self, heading: str, report: Content) -> None:
        self.stage = "over"
        self.frame.border_title, self.frame.border_subtitle = styled(heading), ""
        self._report.update(report)
        self._cancel.update("Close")
        self.set_focus(self._cancel)
        self._prompt.display = self._field.display = self._erase.display = False

    def action_cancel(self) -> None:
        if self.stage != "erasing":
            self.dismiss(None)


def _counts(receipt: Receipt) -> Content:
    return styled((receipts.amount(asdict(receipt)), "bold"))


def _consequences(receipt: Receipt) -> list[Part]:
    groups = receipts.consequences(asdict(receipt), MAX_NAMED if receipt.dry_run else None)
    warnings = receipts.other_spellings(
        asdict(receipt), f"To erase them too, press X and choose “{ANY_SPELLING}”."
    )
    return [
        *(lines("", (warning, "$warning")) for warning in warnings),
        *(lines("", heading, *map(muted, names)) for heading, names in groups.items()),
    ]

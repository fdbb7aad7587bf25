"""What can be erased from where, and the dialog that previews an erasure and carries it out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from msgspec.structs import asdict, replace
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from tallboy import TallboyError, receipts
from tallboy.display import harmless, shorten
from tallboy.methods.organising import SetWing
from tallboy.methods.privacy import Flush, Forget, Pause
from tallboy.records import Receipt
from tallboy.wording import count
from tallboy.words import Scope
from tallboy_tui.core.base_app import BaseApp, Subject
from tallboy_tui.core.link import reads, writes
from tallboy_tui.core.text import Part, lines, muted, styled
from tallboy_tui.dialogs.base import Ask, Choice, Dialog
from tallboy_tui.dialogs.choose import Chooser, Option, wing_options
from tallboy_tui.widgets.fields import Field

MAX_NAMED = 3
ANY_SPELLING = "Forget any spelling…"
QUOTED = 4
QUOTE_WIDTH = 62
SCOPES: dict[Scope, str] = {
    "turns": "recorded conversations",
    "session": "notes kept for one session",
    "user": "lasting memories",
    "global": "what every user shares",
}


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


def ask(app: BaseApp, erasure: Erasure) -> None:
    app.push_screen(EraseDialog(erasure))


def of_subjects(subjects: Sequence[Subject]) -> Erasure:
    quotes = [muted("▏ ") + styled(shorten(subject.text, QUOTE_WIDTH)) for subject in subjects[:QUOTED]]
    rest = [muted(f"  and {len(subjects) - QUOTED:,} more")] if len(subjects) > QUOTED else []
    what = f"this {subjects[0].noun}" if len(subjects) == 1 else count(len(subjects), "marked item")
    ids = [subject.id for subject in subjects if subject.id]
    return Erasure(f"Forget {what}?", Forget(ids=ids), lines(*quotes, *rest))


def of_session(session: str, title: str = "") -> Erasure:
    about = lines((shorten(title, QUOTE_WIDTH), "bold"), muted(session)) if title else styled(session)
    return Erasure("Forget this whole session?", Forget(session=session), about)


def of_text(text: str, *, any_spelling: bool = False) -> Erasure:
    every = "Every spelling of " if any_spelling else "Every "
    about = styled(every, (shorten(text, 200), "bold"), " becomes [forgotten]. The text around it stays.")
    return Erasure("Forget this text?", Forget(text=text, any_spelling=any_spelling), about)


def of_wing(wing: str, *, exclude: bool = False) -> Erasure:
    future = "It is not recorded from now on." if exclude else "New conversation there is still recorded."
    about = lines(styled("Everything in the wing ", (wing, "bold"), "."), muted(future))
    exclusion = SetWing(wing=wing, excluded=True) if exclude else None
    return Erasure(
        "Exclude this wing?" if exclude else "Flush this wing?", Flush(wing=wing), about, wing, exclusion
    )


def excluding_agent(agent: str) -> Erasure:
    about = lines(
        styled("Every conversation with ", (agent, "bold"), "."), muted("It is not recorded from now on.")
    )
    return Erasure("Exclude this agent?", Forget(agent=agent), about, agent, Pause(agent=agent))


def _of_scope(scope: Scope, user: str) -> Erasure:
    about = styled("The scope ", (scope, "bold"), f" of the user {user}: {SCOPES[scope]}.")
    return Erasure("Flush this scope?", Flush(scope=scope), about, scope)


def _of_user(user: str) -> Erasure:
    about = styled("Everything stored for the user ", (user, "bold"), ", in every wing.")
    return Erasure("Flush this user?", Flush(all=True), about, user)


def options(app: BaseApp, subject: Subject | None, text: str) -> list[Option]:
    """Everything that can be erased from here, the nearest first. `text` is the suggested text to forget."""

    def option(label: str, erasure: Erasure, note: str = "") -> Option:
        return Option(label, partial(ask, app, erasure), shorten(note, 28))

    def ask_for_text(any_spelling: bool = False) -> None:
        def preview(typed: str) -> None:
            ask(app, of_text(typed, any_spelling=any_spelling))

        which = "spelling of this" if any_spelling else "occurrence of this exact"
        question = f"Every {which} text, in every wing, becomes [forgotten]."
        app.push_screen(Ask("Forget a piece of text", question, preview, text))

    def choose_wing() -> None:
        wings = partial(wing_options, app.link.client, lambda wing: ask(app, of_wing(wing)))
        app.push_screen(Chooser("Flush which wing?", wings))

    near = []
    if app.marked:
        near.append(option("Forget the marked items", of_subjects(list(app.marked.values()))))
    if subject and subject.id:
        near.append(option(f"Forget this {subject.noun}", of_subjects([subject])))
    if subject and subject.session:
        near.append(option("Forget this session", of_session(subject.session), subject.session))
    if subject and subject.source:
        about = lines("Everything taken from", muted(subject.source))
        near.append(
            option(
                "Forget this source file",
                Erasure("Forget this source?", Forget(source=subject.source), about),
            )
        )
    near.append(Option("Forget a piece of text…", ask_for_text))
    near.append(Option(ANY_SPELLING, partial(ask_for_text, any_spelling=True)))
    if subject and subject.wing:
        near.append(option("Flush this wing", of_wing(subject.wing), subject.wing))
    near.append(Option("Flush a wing…", choose_wing))
    if (user := app.link.user) is None:
        return near
    scopes = [
        option(f"Flush the scope {scope}", _of_scope(scope, user), about) for scope, about in SCOPES.items()
    ]
    return [*near, *scopes, option("Flush this whole user", _of_user(user), user)]

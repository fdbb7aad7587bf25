"""The block of memory that an agent would be given for a prompt."""

import asyncio
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content, Span
from textual.widget import Widget
from textual.widgets import Static

from tallboy import TallboyError
from tallboy.display import harmless, shorten
from tallboy.methods.memories import ContextBlock, Reason
from tallboy.wording import count
from tallboy_tui.core.base_app import Subject, of_item
from tallboy_tui.core.link import Changes, reads, writes
from tallboy_tui.core.text import dotted, muted, notice, styled
from tallboy_tui.dialogs import erasing
from tallboy_tui.dialogs.base import Ask
from tallboy_tui.dialogs.choose import Chooser, Option
from tallboy_tui.views.base import TAKE, View
from tallboy_tui.widgets import empty
from tallboy_tui.widgets.fields import Field, SearchBar
from tallboy_tui.widgets.items import ALL_WINGS, fetch_items
from tallboy_tui.widgets.pane import Pane

TYPING_SECONDS = 0.2
ITEM_HEADING = r"(?m)^== .*"
LAYERS = {"L0": "identity", "L1": "story", "L2": "memories", "L3": "drawers"}


class Prompt(Field):
    def check_consume_key(self, key: str, character: str | None) -> bool:
        """While it is empty, the keys that lead to other views still do."""
        leaves = not self.value and character is not None and character in "12345678/?"
        return not leaves and super().check_consume_key(key, character)


class Context(View):
    TITLE = "Context"
    ABOUT = (
        "Exactly what an agent working in a wing would be given before a prompt. L0 is your identity, L1 the "
        "wing's essential story, L2 matching memories and L3 matching drawers. Below the block "
        "stands why each item is in it, and why the best one left out is not. Looking has no side effects."
    )
    BINDINGS = [
        Binding("enter", "read", "read the block"),
        Binding("down", "peek(3)"),
        Binding("up", "peek(-3)"),
        Binding("enter,e", "type", "type a prompt"),
        Binding("w,ctrl+f", "wing", "wing", tooltip="Choose the wing the agent works in"),
        Binding("x,delete", "choose_item", "forget", tooltip="Forget one of the block's items"),
        Binding("i", "identity", "identity", tooltip="Set your identity, layer L0"),
        *TAKE,
    ]

    def __init__(self) -> None:
        super().__init__()
        self._bar = SearchBar("›", Prompt(placeholder="Type a prompt, as you would to an agent"))
        self._pane = Pane()
        self._legend = Static(id="legend")
        self.block: ContextBlock | None = None

    def compose(self) -> ComposeResult:
        yield from (self._bar, self._pane, self._legend)

    def first_focus(self) -> Widget:
        return self._pane

    def enter(self) -> None:
        super().enter()
        if not self._bar.field.value:
            self.action_type()

    def on_input_changed(self) -> None:
        self._ask(TYPING_SECONDS)
        self.refresh_bindings()

    def reload(self) -> None:
        self._bar.show_filters(self.filters.chips() or muted(ALL_WINGS))
        self._ask(0)

    async def update(self, changes: Changes) -> None:
        if changes.removals or (changes.stored and not (self.block and self.block.text)):
            self._ask(0)

    @reads
    async def _ask(self, delay: float) -> None:
        await asyncio.sleep(delay)
        query = self._bar.field.value or None
        try:
            block = await self.client.context(
                query=query, preview=True, explain=True, **self.filters.parameters()
            )
        except TallboyError as error:
            self.block = None
            trouble = empty.unreachable() if self.app.link.trouble else empty.failed(error)
            self._pane.show_notice(trouble)
            return
        self.block = block
        self._legend.update(_legend(block))
        if not block.text:
            advice = (
                "Nothing stored is relevant to this prompt." if query else "Type a prompt, or choose a wing."
            )
            if block.reasons:
                advice = "\n\n".join([advice, *map(_reason, block.reasons)])
            self._pane.show_notice(notice("The agent would be given nothing", advice), "0 tokens")
            return
        omitted = muted(f"{block.omitted:,} more did not fit") if block.omitted else None
        reasons = muted("\n".join(["\n\nWhy", *map(_reason, block.reasons)]))
        self._pane.show(
            _coloured(block) + reasons,
            dotted(count(block.tokens, "token"), count(len(block.ids), "item"), omitted),
        )
        if self.screen.focused is self._bar.field:
            self.call_after_refresh(self._reveal_matches, block)

    def _reveal_matches(self, block: ContextBlock) -> None:
        """On a small screen the story alone fills the pane, and typing would seem to change nothing."""
        matched = next(
            (layer.text for layer in block.layers if layer.layer in ("L2", "L3") and layer.text), ""
        )
        above = styled(block.text[: max(0, block.text.find(matched))]).wrap(
            max(1, self._pane.body.size.width)
        )
        height = self._pane.size.height
        self._pane.scroll_to(y=len(above) - height // 3 if len(above) > height - 4 else 0, animate=False)

    def subject(self) -> Subject | None:
        wing = self.filters.values.get("wing")
        return Subject("context", self.block.text, wing=wing) if self.block and self.block.text else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if self.screen.focused is self._bar.field:
            return action in ("read", "wing", "peek")
        if action == "choose_item":
            return bool(self.block and self.block.ids)
        return action != "read" and super().check_action(action, parameters)

    def action_read(self) -> None:
        self.screen.set_focus(self._pane)

    def action_peek(self, step: int) -> None:
        self._pane.action_move(step)

    def action_type(self) -> None:
        self.screen.set_focus(self._bar.field)

    def action_choose_item(self) -> None:
        async def options() -> list[Option]:
            subjects = filter(
                None, map(of_item, await fetch_items(self.client, self.block.ids if self.block else ()))
            )
            return [
                Option(
                    shorten(subject.text, 200), partial(erasing.ask, self.app, erasing.of_subjects([subject]))
                )
                for subject in subjects
            ]

        self.app.push_screen(Chooser("Forget which item?", options))

    @reads
    async def action_identity(self) -> None:
        question = "Who you are, in a sentence or two. Every agent is given this first."
        self.app.push_screen(
            Ask("Identity", question, self._set_identity, (await self.client.identity()).text)
        )

    @writes
    async def _set_identity(self, text: str) -> None:
        await self.client.identity(text=text)
        self.app.link.changed("changed")


def _coloured(block: ContextBlock) -> Content:
    text = harmless(block.text)
    spans, position = [Span(0, len(text), "$muted")], 0
    for layer in block.layers:
        part = harmless(layer.text)
        if (start := text.find(part, position)) >= 0:
            position = start + len(part)
            spans.append(Span(start, position, f"$layer-{layer.layer[1]}"))
    return Content(text, spans).highlight_regex(ITEM_HEADING, style="$muted")


def _reason(reason: Reason) -> str:
    item = reason.id if reason.served else reason.excerpt
    return f"{'Served' if reason.served else 'Left out'} in {reason.layer}{f': {item}' if item else ''}\n  {reason.why}"


def _legend(block: ContextBlock) -> Content:
    present = {layer.layer for layer in block.layers if layer.text}
    return Content("   ").join(
        styled(
            (f"■ {layer} {name}", f"$layer-{layer[1]}")
            if layer in present
            else (f"□ {layer} {name}", "$muted")
        )
        for layer, name in LAYERS.items()
    )

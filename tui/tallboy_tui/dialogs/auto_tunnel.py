"""Link similar items of different wings, after seeing what a threshold would link."""

import asyncio

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widgets import Static

from tallboy import TallboyError
from tallboy.wording import count
from tallboy_tui.core.link import reads, writes
from tallboy_tui.core.text import dotted, hint, muted, notice, styled
from tallboy_tui.dialogs.base import Choice, Dialog
from tallboy_tui.widgets.items import TunnelEnds, gauge, tunnel_row, with_ends
from tallboy_tui.widgets.rows import RowList

MAX_SHOWN = 50
SETTLE_SECONDS = 0.3


class AutoTunnel(Dialog[None]):
    BINDINGS = [Binding("plus,equals_sign", "shift(5)"), Binding("minus", "shift(-5)")]

    def __init__(self) -> None:
        super().__init__("Auto-tunnel", "- + threshold · tab next · esc cancel")
        self._percent = 75
        self.previewed: float | None = None
        self._threshold, self._outcome = Static(), Static(classes="paragraph")
        self._rows: RowList[TunnelEnds] = RowList(tunnel_row, lambda ends: (ends.tunnel.a, ends.tunnel.b))
        self._cancel = Choice("Cancel", "cancel")

    def contents(self) -> ComposeResult:
        yield from (self._threshold, self._outcome, self._rows)
        yield Horizontal(self._cancel, Choice("Create tunnels", "create"), classes="choices")

    def on_mount(self) -> None:
        self.set_focus(self._cancel)
        self.action_shift(0)

    def action_shift(self, step: int) -> None:
        self._percent, self.previewed = max(30, min(100, self._percent + step)), None
        self._threshold.update(styled("Least similarity  ", gauge(self._percent / 100, 20)))
        self._outcome.update(muted("Comparing…"))
        self._rows.empty = lambda: styled()
        self._rows.show([])
        self._preview(self._percent / 100)

    @reads
    async def _preview(self, threshold: float) -> None:
        await asyncio.sleep(SETTLE_SECONDS)
        client = self.app.link.client
        try:
            result = await client.auto_tunnel(threshold=threshold, dry_run=True)
            self._rows.show(await with_ends(client, result.created[:MAX_SHOWN]))
        except TallboyError as error:
            self._outcome.update(styled((str(error), "$error")))
            return
        self._rows.empty = lambda: notice("Nothing new is this similar", hint("-", "lowers the threshold"))
        compared = muted(f"{count(result.pairs_evaluated, 'pair')} compared")
        if result.degraded:
            compared = dotted(compared, ("some items have no vector yet", "$warning"))
        self._outcome.update(
            dotted((f"Would create {count(len(result.created), 'tunnel')}", "bold"), compared)
        )
        self.previewed = threshold

    def action_create(self) -> None:
        if self.previewed is not None:
            self._create(self.previewed)
            self.dismiss(None)

    @writes
    async def _create(self, threshold: float) -> None:
        app = self.app
        result = await app.link.client.auto_tunnel(threshold=threshold)
        app.notify(f"Created {count(len(result.created), 'tunnel')}.")
        app.link.changed("changed")

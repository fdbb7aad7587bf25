"""Runs the recall benchmark and shows each question's outcome."""

import msgspec
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.content import Content
from textual.widget import Widget

from tallboy.words import ROOMS
from tallboy_tui.core.link import reads
from tallboy_tui.core.processes import run_command
from tallboy_tui.core.text import bar, dotted, hint, lines, muted, notice, styled
from tallboy_tui.views.base import View
from tallboy_tui.widgets.pane import Pane
from tallboy_tui.widgets.rows import Row, RowList

K_CHOICES = (1, 3, 5, 10, 20)
MEASURES = ("memories", "drawers", "combined")


class Probe(msgspec.Struct):
    question: str
    kind: str
    room: str
    hit: bool
    rank: int | None
    expected: str
    top: str | None


class Result(msgspec.Struct):
    label: str
    k: int
    recall: dict[str, float]
    probes: list[Probe]


class Gauges(Widget):
    result: Result | None = None

    def render(self) -> Content:
        def gauge(name: str) -> Content:
            share = self.result.recall.get(name) if self.result else None
            colour = "$success" if (share or 0) >= 0.8 else "$warning" if (share or 0) >= 0.5 else "$error"
            figure = muted("     –") if share is None else styled((f"{share:6.0%}", "bold"))
            return styled(
                name.ljust(10), bar(share or 0, max(1, self.size.width - 16), colour, track=True), figure
            )

        return lines(*map(gauge, MEASURES))


class Benchmark(View):
    TITLE = "Benchmark"
    ABOUT = (
        "Recall@k is the share of questions whose answer is among the first k hits. The questions are invented "
        "and run against a scratch store, so your own data is neither used nor changed."
    )
    BINDINGS = [
        Binding("r,enter", "run", "run", tooltip="Run the benchmark"),
        Binding("plus,equals_sign,right", "choose(1)", "larger k", tooltip="A larger k"),
        Binding("minus,left", "choose(-1)", "smaller k", tooltip="A smaller k"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.k = 5
        self.gauges = Gauges()
        self.rows: RowList[Probe] = RowList(_row, lambda probe: probe.question, empty=lambda: self._notice)
        self._details = Pane()
        self._notice = notice(
            "How well does search recall?", "It runs on a scratch store.", hint("r", "runs it")
        )
        self._benchmarking = False

    def compose(self) -> ComposeResult:
        yield from (self.gauges, Container(self.rows, self._details, classes="split"))

    def reload(self) -> None:
        self.rows.border_title = "Questions"
        choices = (styled((f" {k} ", "reverse $primary" if k == self.k else "$muted")) for k in K_CHOICES)
        result = self.gauges.result
        self.gauges.border_title = dotted(f"Recall@{result.k}", muted(result.label)) if result else "Recall"
        self.gauges.border_subtitle = styled("k ", *choices)
        self.gauges.refresh()

    def action_choose(self, step: int) -> None:
        self.k = K_CHOICES[max(0, min(len(K_CHOICES) - 1, K_CHOICES.index(self.k) + step))]
        self.reload()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return not self._benchmarking if action == "run" else super().check_action(action, parameters)

    def action_run(self) -> None:
        self._benchmarking = True
        self._show(None, notice("Running…", "You can use the other views meanwhile."))
        self._benchmark(self.k)

    @reads
    async def _benchmark(self, k: int) -> None:
        outcome = await run_command("bench", "recall", "-k", str(k), "--json")
        self._benchmarking = False
        try:
            self._show(msgspec.json.decode(outcome.output, type=Result), Content())
        except msgspec.DecodeError as error:
            self._show(None, notice("The benchmark failed", outcome.errors.strip()[-400:] or str(error)))

    def _show(self, result: Result | None, otherwise: Content) -> None:
        self.gauges.result, self._notice = result, otherwise
        self.rows.show(sorted(result.probes, key=lambda probe: probe.hit) if result else [], keep=False)
        hits = sum(probe.hit for probe in self.rows.entries)
        self.rows.border_subtitle = muted(
            f"{hits} hit, {len(self.rows.entries) - hits} missed" if result else ""
        )
        self.reload()
        self.refresh_bindings()

    def on_row_list_moved(self, moved: RowList.Moved) -> None:
        if (probe := self.rows.current) is None:
            self._details.show(Content())
            return
        first = () if probe.top == probe.expected else ("", muted("First hit"), probe.top or "none")
        details = lines((probe.question, "bold"), "", muted("Expected"), probe.expected, *first)
        self._details.show(details, dotted(probe.kind, _room(probe)))


def _room(probe: Probe) -> Content:
    return styled((probe.room, f"${probe.room}" if probe.room in ROOMS else ""))


def _row(probe: Probe) -> Row:
    icon = ("✓", "$success") if probe.hit else ("✕", "$error")
    rank = f"#{probe.rank}" if probe.rank else "miss"
    return Row(styled(probe.question), icon=styled(icon), label=_room(probe), aside=muted(rank))

"""The results of `tallboy bench recall` and `tallboy bench tokens`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TimeElapsedColumn

from tallboy.wording import count
from tallboy_cli.bench import haystacks, probes, tokens
from tallboy_cli.console.terminal import paint, say
from tallboy_cli.views.tables import Cell, fields, table


@contextmanager
def stages() -> Iterator[haystacks.Progress]:
    """A bar for each stage, on a terminal."""
    columns = ("{task.description}", BarColumn(24), MofNCompleteColumn(), TimeElapsedColumn())
    rows: dict[str, TaskID] = {}
    with Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bars:

        def show(stage: str, done: int, total: int | None) -> None:
            if stage not in rows:
                rows[stage] = bars.add_task(stage, total=total)
            bars.update(rows[stage], completed=done)

        yield show


def show_probes(result: probes.Result) -> None:
    _title(f"{result.label}: {count(len(result.probes), 'question')}", result.embedder)
    table(
        ("RESULT", "RANK", "KIND", "ROOM", "QUESTION"),
        [
            (
                ("hit", "green") if probe.hit else ("miss", "red"),
                probe.rank,
                probe.kind,
                probe.room,
                probe.question,
            )
            for probe in result.probes
        ],
    )
    say()
    fields({f"recall@{result.k}, {name}": f"{share:.1%}" for name, share in result.recall.items()})


def show_haystacks(result: haystacks.Result) -> None:
    _title(f"{result.label}, by session", result.embedder)
    groups = result.by_type | {"all": {"questions": result.questions} | result.scores}
    rows: list[list[Cell]] = [
        [type, int(scores["questions"]), *(f"{scores[name]:.1%}" for name in result.scores)]
        for type, scores in groups.items()
    ]
    table(("TYPE", "QUESTIONS", *map(str.upper, result.scores)), rows, cut_last=False)


def show_tokens(result: tokens.Result) -> None:
    _title(f"{result.label}: {count(len(result.turns), 'turn')}", result.embedder)
    table(("TOKENS", "PROMPT"), [(turn.tokens, turn.prompt) for turn in result.turns])
    say()
    each, cost = result.tokens, result.cost
    fields(
        {
            "Notes pasted": f"{each['static']:,.0f} tokens a turn",
            "Tallboy": f"{each['mean']:,.0f} tokens a turn, counting {each['opening']:,.0f} at the session's start",
            "Its turns": f"median {each['median']:,.0f}, at most {each['most']:,.0f}",
            f"{tokens.PRICED_TURNS:,} turns": f"${cost['static']:,.2f} pasted, ${cost['tallboy']:,.2f} with Tallboy, "
            f"at ${result.price:g} a million tokens without prompt caching",
        }
    )


def _title(text: str, embedder: str) -> None:
    say(f"{paint(text, bold=True)} {paint(f'({embedder})', dim=True)}")
    say()

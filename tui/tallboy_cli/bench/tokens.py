"""What `context` adds to each turn, against pasting the same notes into every one."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from statistics import fmean, median

from msgspec import Struct

from tallboy import tokens
from tallboy.client import Client
from tallboy.errors import InvalidParams
from tallboy_agents.workspace.sections import sections
from tallboy_cli.bench import sample, scratch

MAX_QUESTIONS = 30
PRICED_TURNS = 1000


class Turn(Struct):
    prompt: str
    tokens: int


class Result(Struct, kw_only=True):
    label: str
    embedder: str
    tokens: dict[str, float]
    """For one turn."""
    price: float
    cost: dict[str, float]
    """Of `PRICED_TURNS` turns."""
    turns: list[Turn]


def run(client: Client, notes: Sequence[str], prompts: Sequence[str], price: float) -> Result:
    """Without notes it uses the built-in sample's, and without prompts it mixes questions with chores."""
    invented = sample.read()
    pasted, questions = _store_notes(client, notes) if notes else _store_sample(client, invented)
    embedder = scratch.embedder(client)
    usual = filter(None, chain.from_iterable(zip_longest(questions, invented.chores)))
    opening = client.context(wing=sample.WING, layers=["L0", "L1"], preview=True).tokens
    # No session is named, so nothing is saved by leaving out what an earlier turn was told.
    turns = [
        Turn(prompt, client.context(query=prompt, wing=sample.WING, layers=["L2", "L3"], preview=True).tokens)
        for prompt in prompts or usual
    ]
    counts, static = [turn.tokens for turn in turns], tokens.estimate(pasted)
    mean = fmean(counts) + opening / len(counts)
    return Result(
        label="Your notes" if notes else "Invented notes and conversations",
        embedder=embedder,
        tokens={
            "static": static,
            "opening": opening,
            "median": median(counts),
            "most": max(counts),
            "mean": round(mean, 1),
        },
        price=price,
        cost={
            name: round(each * PRICED_TURNS * price / 1e6, 4)
            for name, each in (("static", static), ("tallboy", mean))
        },
        turns=turns,
    )


def _store_notes(client: Client, notes: Sequence[str]) -> tuple[str, list[str]]:
    """As `index-workspace` would. Returns the text, and a question about each of some of its sections."""
    if not (found := [section for text in notes for section in sections(text)]):
        raise InvalidParams("the notes are empty, so there is nothing to compare")
    for section in found:
        client.remember(text=section.text, wing=sample.WING)
    topics = list(dict.fromkeys(section.heading or " ".join(section.text.split()[:8]) for section in found))
    step = -(-len(topics) // MAX_QUESTIONS)
    return "\n".join(notes), [f"What should I know about {topic}?" for topic in topics[::step]]


def _store_sample(client: Client, invented: sample.Sample) -> tuple[str, list[str]]:
    sample.store(client, invented)
    questions = [entry.question for entry in invented.memories + invented.drawers if entry.question]
    return "\n".join(f"- {memory.text}" for memory in invented.memories), questions

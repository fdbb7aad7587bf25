"""The smoke test of recall: the built-in questions against the built-in sample."""

from statistics import fmean

from msgspec import Struct

from tallboy.client import Client
from tallboy.words import Kind, Room
from tallboy_cli.bench import sample, scratch
from tallboy_cli.bench.sample import Entry

LABEL = "Smoke test on invented data"
SHOWN_RANKS = 20
"""A miss is still given its rank, down to here."""


class Probe(Struct):
    question: str
    kind: Kind
    room: Room
    hit: bool
    rank: int | None
    expected: str
    top: str | None


class Result(Struct):
    label: str
    k: int
    recall: dict[str, float]
    probes: list[Probe]
    embedder: str


def run(client: Client, k: int) -> Result:
    """Each question searches memories and drawers together."""
    sample.store(client, invented := sample.read())
    embedder = scratch.embedder(client)
    memories = [_ask(client, entry, "memory", k) for entry in invented.memories if entry.question]
    drawers = [_ask(client, entry, "drawer", k) for entry in invented.drawers if entry.question]
    groups = {"memories": memories, "drawers": drawers, "combined": memories + drawers}
    recall = {name: round(fmean(probe.hit for probe in group), 4) for name, group in groups.items()}
    return Result(LABEL, k, recall, groups["combined"], embedder)


def _ask(client: Client, entry: Entry, kind: Kind, k: int) -> Probe:
    question = entry.question or ""
    hits = client.search(query=question, wing=sample.WING, limit=max(k, SHOWN_RANKS), preview=True).hits
    rank = next((rank for rank, hit in enumerate(hits, 1) if hit.text == entry.text), None)
    top = hits[0].text if hits else None
    return Probe(question, kind, entry.room, rank is not None and rank <= k, rank, entry.text, top)

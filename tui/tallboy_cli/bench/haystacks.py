"""Runs a published benchmark: each haystack is a wing of one store, and each question a search by session."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from statistics import fmean

from msgspec import Struct

from tallboy.client import Client
from tallboy.errors import InvalidParams
from tallboy_cli.bench import scratch
from tallboy_cli.bench.datasets import Haystack, Question

POLL_SECONDS = 0.5

Progress = Callable[[str, int, int | None], None]
"""Is told the stage, how much of it is done, and how much there is."""
Scores = dict[str, float]


class Result(Struct):
    label: str
    embedder: str
    questions: int
    scores: Scores
    by_type: dict[str, Scores]
    """Each with its number of `questions`."""


def run(client: Client, haystacks: Iterable[Haystack], k: int, progress: Progress) -> Result:
    label, asked = "", list[tuple[str, Question]]()
    for number, haystack in enumerate(haystacks, 1):
        _record(client, wing := f"w{number - 1}", haystack)
        label = haystack.benchmark
        asked += [(wing, question) for question in haystack.questions]
        progress("Recording haystacks", number, None)
    if not asked:
        raise InvalidParams("the file has no question with evidence")
    _follow_embedding(client, progress)
    embedder, by_type = scratch.embedder(client), defaultdict[str, list[Scores]](list)
    for number, (wing, question) in enumerate(asked, 1):
        by_type[question.type].append(_score(client, wing, question, k))
        progress("Asking", number, len(asked))
    return Result(
        label,
        embedder,
        len(asked),
        _mean([scores for rows in by_type.values() for scores in rows]),
        {type: {"questions": len(rows)} | _mean(rows) for type, rows in sorted(by_type.items())},
    )


def _opaque(wing: str, session: str) -> str:
    """The files' own ids, and their order, give the answers away."""
    return hashlib.sha256(f"{wing}/{session}".encode()).hexdigest()[:16]


def _record(client: Client, wing: str, haystack: Haystack) -> None:
    sessions = {_opaque(wing, name): messages for name, messages in haystack.sessions.items()}
    for session in sorted(sessions):
        client.record(session=session, wing=wing, messages=sessions[session])


def _follow_embedding(client: Client, progress: Progress) -> None:
    total = client.status().pending_embeddings
    while (status := client.status()).pending_embeddings and status.embedder.state != "unavailable":
        progress("Embedding", total - status.pending_embeddings, total)
        time.sleep(POLL_SECONDS)


def _score(client: Client, wing: str, question: Question, k: int) -> Scores:
    found = client.search(query=question.text, wing=wing, group="session", limit=max(k, 10), now=question.now)
    sessions, answers = (
        [hit.session for hit in found.hits],
        {_opaque(wing, name) for name in question.answers},
    )

    def share(depth: int) -> float:
        return len(answers.intersection(sessions[:depth])) / len(answers)

    return {
        "hit@1": share(1) > 0,
        f"any@{k}": share(k) > 0,
        f"all@{k}": share(k) == 1,
        f"recall@{k}": share(k),
        "recall@10": share(10),
    }


def _mean(rows: list[Scores]) -> Scores:
    return {name: round(fmean(row[name] for row in rows), 4) for name in rows[0]}

"""A conversation's summary: the sentences whose words the rest keeps coming back to, or what Ollama writes."""

import math
import re
from collections import Counter
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from tallboy import framing
from tallboy.framing import Quote, Section
from tallboy_daemon.embedding.base import EmbedderError
from tallboy_daemon.embedding.endpoint import Endpoint
from tallboy_daemon.runtime.failures import log
from tallboy_daemon.search.substance import subjects
from tallboy_daemon.store.access.derived import Turn
from tallboy_daemon.text.sentences import split_sentences

MAX_SENTENCES, MAX_CHARACTERS = 5, 600
LONGEST = 280
SENTENCES_PER_TURN = 25
REPEATED = 0.6
"""A sentence is passed over when the summary already has this share of its words."""

_NOT_PROSE = re.compile(r"^[|<{\[$>#@+/\\-]|[:{;,]\**$|\t| {3}|\S{70}")
_ANNOUNCES = re.compile(
    r"(?i)\b(?:let me|let['’]s|i['’]ll|i will|i['’]m (?:\w+ )?\w+ing|i need to)\b|\?|^\w+ing "
)


class Sentence(Struct, eq=False):
    text: str
    turn: Turn
    words: set[str]


def central(turns: Sequence[Turn]) -> list[Sentence]:
    """In the order said. One is from the first request and, in a longer session, one from the last answer."""
    everything = [
        Sentence(sentence.text, turn, set(subjects(sentence.text)))
        for turn in turns
        for sentence in split_sentences(turn.text)[:SENTENCES_PER_TURN]
    ]
    prose = list(filter(_is_prose, everything))
    if not prose:
        return _fallback(turns, everything)
    uses = _uses(everything)
    ranked = sorted(prose, key=lambda sentence: -_centrality(sentence, uses))
    on_topic = [s for s in ranked if any(uses[word] > 1 for word in s.words)] or ranked
    request = next((s.turn for s in prose if s.turn.role == "user"), None)
    outcome = next(
        (s.turn for s in reversed(prose) if s.turn.role == "assistant" and not _is_intention(s)), None
    )
    ends = [next(s for s in ranked if s.turn is turn) for turn in (request, outcome) if turn]
    most = min(MAX_SENTENCES, max(len(prose) // 2, 2))
    chosen = _without_repeats([*ends[: 1 if most < MAX_SENTENCES else 2], *on_topic], most)
    return [sentence for sentence in prose if sentence in chosen]


def _is_prose(sentence: Sentence) -> bool:
    text = sentence.text
    is_fragment = text.isascii() and text.count(" ") < 3
    return (
        len(sentence.words) >= 2 and len(text) <= LONGEST and not is_fragment and not _NOT_PROSE.search(text)
    )


def _is_intention(sentence: Sentence) -> bool:
    """An agent's question or word on what it will do next, which says little once it is done."""
    return sentence.turn.role == "assistant" and bool(_ANNOUNCES.search(sentence.text))


def _uses(sentences: Sequence[Sentence]) -> Counter[str]:
    """In how many turns each word occurs, so that one long message cannot set the topic."""
    return Counter(word for word, _ in {(word, s.turn.message) for s in sentences for word in s.words})


def _centrality(sentence: Sentence, uses: Counter[str]) -> float:
    score = math.fsum(math.log(uses[word] + 0.2) for word in sentence.words) / math.sqrt(
        len(sentence.words) + 4
    )
    return score / 3 if _is_intention(sentence) else score


def _without_repeats(ranked: Sequence[Sentence], most: int) -> list[Sentence]:
    chosen: list[Sentence] = []
    covered: set[str] = set()
    room = MAX_CHARACTERS
    for sentence in ranked:
        is_new = len(sentence.words & covered) <= REPEATED * len(sentence.words)
        if is_new and len(sentence.text) <= room and len(chosen) < most:
            chosen.append(sentence)
            covered |= sentence.words
            room -= len(sentence.text) + 1
    return chosen


def _fallback(turns: Sequence[Turn], sentences: Sequence[Sentence]) -> list[Sentence]:
    """Without any prose, the start of whatever says most."""
    whole_turns = [Sentence(turn.text.strip(), turn, set()) for turn in turns if turn.text.strip()]
    best = max(sentences or whole_turns, key=lambda sentence: len(sentence.words), default=None)
    return [Sentence(best.text[:LONGEST], best.turn, best.words)] if best else []


SECONDS = 60
FIRST_TURNS, LAST_TURNS, TURN_CHARACTERS = 6, 14, 500
"""So much fits Ollama's default context."""
MAX_WRITTEN = 1200
INSTRUCTION = (
    "Summarise this conversation between a user and an AI agent in at most five plain sentences: what was asked, "
    "what was found or decided, and what is left open. Reply with the summary alone."
)


class _Reply(Struct):
    response: str


def shown(turns: Sequence[Turn]) -> list[Turn]:
    return [*turns[:FIRST_TURNS], *turns[FIRST_TURNS:][-LAST_TURNS:]]


class OllamaWriter:
    def __init__(self, url: str, model: str) -> None:
        self.model = model
        self._endpoint = Endpoint(f"{url.rstrip('/')}/api/generate", None)

    def write(self, turns: Sequence[Turn]) -> str | None:
        """Blocks. None if the model gave no summary."""
        quotes = [Quote((turn.role,), turn.text[:TURN_CHARACTERS]) for turn in turns]
        request = {
            "model": self.model,
            "prompt": f"{framing.frame([Section(None, quotes)])}\n\n{INSTRUCTION}",
            "stream": False,
            "think": False,
            "options": {"temperature": 0, "num_predict": 300},
        }
        try:
            status, body = self._endpoint.post(request, SECONDS)
            if status == 200:
                return msgspec.json.decode(body, type=_Reply).response.strip() or None
            trouble = f"answered with status {status}"
        except EmbedderError:
            trouble = "did not answer"
        except (msgspec.DecodeError, UnicodeDecodeError):
            trouble = "did not answer as Ollama does"
        log.warning(
            "%s %s, so a summary is extractive; check `compaction.ollama_url`", self._endpoint.name, trouble
        )
        return None

"""A session's summary: the gist of its handoff, or what Ollama writes."""

import re
from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Struct

from tallboy import framing
from tallboy.framing import Quote, Section
from tallboy_daemon.embedding.base import EmbedderError
from tallboy_daemon.embedding.endpoint import Endpoint
from tallboy_daemon.runtime.failures import log
from tallboy_daemon.search.substance import has_subjects
from tallboy_daemon.store.access import activity, dialogue
from tallboy_daemon.store.access.derived import Conversation
from tallboy_daemon.store.access.dialogue import Source, Turn
from tallboy_daemon.store.engine.sql import Db, Where
from tallboy_daemon.text.sentences import split_sentences
from tallboy_daemon.work import extracts, outline, results

ASKED, ANSWERED = 200, 280
"""The most characters from a prompt and from an answer."""
SENTENCES, CORRECTIONS, FILES, COMMITS, FAILURES = 2, 2, 4, 2, 1

_NOT_PROSE = re.compile(r"^[|<{\[$>@+\\-]|[{;,\\]$|\t| {3}")
_SAYS_NOTHING = re.compile(
    r"(?i)^(?:now )?(?:let me|i['’]ll|i (?:now )?have (?:a|all|enough|the)|here(?:['’]s| is))\b|:\**$"
)


class Draft(Struct):
    text: str
    sources: list[Source]
    method: str


def extract(db: Db, said: Conversation) -> Draft | None:
    """The goal, the latest corrections and the last request, with their outcomes; then what came of the steps."""
    told = outline.of(said.turns)
    asked = [turn for turn in (told.goal, told.request) if turn]
    # In a long session, the first answer is out of date.
    answered = asked if len(told.prompts) <= outline.LATE_PROMPTS else asked[-1:]
    answers = [turn for turn in (*map(told.answer_to, answered), told.report) if turn]
    corrections = [turn for turn in told.prompts[1:] if outline.corrects(turn.text)][-CORRECTIONS:]
    lines: dict[str, list[int]] = {}
    for turn in sorted([*asked, *corrections, *answers] or said.turns[-1:], key=lambda turn: turn.position):
        sentences = [sentence.text for sentence in split_sentences(turn.text)]
        if turn in corrections:
            sentences = list(filter(outline.corrects, sentences)) or sentences
        if turn.role == "assistant":
            sentences = [sentence for sentence in sentences if not _SAYS_NOTHING.search(sentence)]
        for line in _leading(sentences, ANSWERED if turn.role == "assistant" else ASKED)[:SENTENCES]:
            lines.setdefault(line, [turn.message])
    if not lines:  # Without any prose, the start of what was said first.
        lines = {extracts.cut(t.text, ANSWERED): [t.message] for t in said.turns[:1] if t.text.strip()}
    lines |= _results(db, said)
    quoted = dialogue.sources(db, (message for each in lines.values() for message in each))
    return Draft("\n".join(lines), quoted, "extractive") if lines else None


def _leading(sentences: Iterable[str], room: int) -> list[str]:
    """Prompts and reports both begin with what matters."""
    taken: list[str] = []
    for sentence in sentences:
        if _NOT_PROSE.search(sentence) or not has_subjects(sentence, 2):
            continue
        if len(sentence) > room:
            return taken or [extracts.cut(sentence, room)]
        taken.append(sentence)
        room -= len(sentence) + 1
    return taken


def _results(db: Db, said: Conversation) -> dict[str, list[int]]:
    done, lines = Where("+s.wing = ? AND NOT s.archived", (said.wing,)), {}
    if files := results.changed(db, activity.edits(db, done, said.session)):
        names = list(files)[:FILES]
        more = f" and {len(files) - FILES} more" * (len(files) > FILES)
        lines[f"Changed: {', '.join(names)}{more}"] = [files[name].call for name in names]
    for commit in results.committed(db, activity.commits(db, done, said.session)[-COMMITS:]):
        lines[f"Committed: {commit.text}"] = commit.quoted
    for failure in results.failing(db, results.unmended(activity.runs(db, done, said.session))[:FAILURES]):
        lines[f"Left failing: {failure.text}"] = failure.quoted
    return lines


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

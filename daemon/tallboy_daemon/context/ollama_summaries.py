"""Has an Ollama model write a session's summary, if the settings name one."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from tallboy import framing
from tallboy.framing import Quote, Section
from tallboy_daemon.embedding.base import EmbedderError
from tallboy_daemon.embedding.endpoint import Endpoint
from tallboy_daemon.runtime.failures import log
from tallboy_daemon.store.access.derived import Turn

SECONDS = 60
FIRST_TURNS, LAST_TURNS, TURN_CHARACTERS = 6, 14, 500
"""So much fits Ollama's default context."""
MAX_CHARACTERS = 1200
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

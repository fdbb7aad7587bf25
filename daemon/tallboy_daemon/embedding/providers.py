"""Chooses the embedder that the settings name. Servers speak one of two dialects: Ollama's or OpenAI's."""

from urllib.parse import urlsplit

import msgspec

from tallboy.settings import Embedding
from tallboy_daemon.embedding.base import Embedder
from tallboy_daemon.embedding.onnx import ChosenEmbedder, OnnxEmbedder
from tallboy_daemon.embedding.remote import RemoteEmbedder

OLLAMA_URL = "http://127.0.0.1:11434"
OLLAMA_MODEL = "nomic-embed-text"


class _OllamaReply(msgspec.Struct):
    embeddings: list[list[float]]


class OllamaEmbedder(RemoteEmbedder):
    batch_size = 8

    def __init__(self, settings: Embedding) -> None:
        url = _with_path(settings.url or OLLAMA_URL, "/api/embed")
        super().__init__(settings, settings.model or OLLAMA_MODEL, url)
        self.space = f"ollama:{self.model.removesuffix(':latest')}:{self._document_prefix}"

    def _body(self, texts: list[str]) -> dict[str, object]:
        # Ollama's default, a thread for each core, is many times slower once those cores are busy.
        options = {"num_thread": self._settings.threads or 1}
        return {"model": self.model, "input": texts, "truncate": True, "options": options}

    def _rows(self, reply: bytes) -> list[list[float]]:
        return msgspec.json.decode(reply, type=_OllamaReply).embeddings

    def _remedy_for_404(self) -> str:
        return f"run `ollama pull {self.model}`"


class _OpenAIRow(msgspec.Struct):
    embedding: list[float]
    index: int = 0


class _OpenAIReply(msgspec.Struct):
    data: list[_OpenAIRow]


class OpenAIEmbedder(RemoteEmbedder):
    batch_size = 32

    def __init__(self, settings: Embedding) -> None:
        assert settings.url and settings.model, "the settings require both"
        has_path = urlsplit(settings.url).path.strip("/")
        url = _with_path(settings.url, "/embeddings" if has_path else "/v1/embeddings")
        super().__init__(settings, settings.model, url)
        # Many such servers ignore the model's name and use whichever they were started with.
        self.space = f"openai:{self._endpoint.name}:{self.model}:{self._document_prefix}"

    def _body(self, texts: list[str]) -> dict[str, object]:
        return {"model": self.model, "input": texts, "encoding_format": "float"}

    def _rows(self, reply: bytes) -> list[list[float]]:
        rows = msgspec.json.decode(reply, type=_OpenAIReply).data
        return [row.embedding for row in sorted(rows, key=lambda row: row.index)]

    def _remedy_for_404(self) -> str:
        return "check `embedding.model`, and `embedding.url`, which usually ends in /v1"


def _with_path(url: str, ending: str) -> str:
    parts = urlsplit(url)
    return parts._replace(path=parts.path.rstrip("/").removesuffix(ending) + ending).geturl()


def create(settings: Embedding) -> Embedder | None:
    """Cheap: heavy imports and the network wait for `load`."""
    match settings.provider:
        case "onnx":
            chosen = settings.chosen_model
            return ChosenEmbedder(settings, chosen) if chosen else OnnxEmbedder(settings)
        case "ollama":
            return OllamaEmbedder(settings)
        case "openai":
            return OpenAIEmbedder(settings)
        case "none":
            return None

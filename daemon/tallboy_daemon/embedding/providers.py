"""Chooses the embedder that the settings name."""

from tallboy.settings import Embedding
from tallboy_daemon.embedding.base import Embedder
from tallboy_daemon.embedding.onnx import OnnxEmbedder
from tallboy_daemon.embedding.servers import OllamaEmbedder, OpenAIEmbedder


def create(settings: Embedding) -> Embedder | None:
    """Cheap: heavy imports and the network wait for `load`."""
    match settings.provider:
        case "onnx":
            return OnnxEmbedder(settings)
        case "ollama":
            return OllamaEmbedder(settings)
        case "openai":
            return OpenAIEmbedder(settings)
        case "none":
            return None

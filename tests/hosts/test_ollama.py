"""The real Ollama, serving a small model under the default model's name."""

import pytest

from tallboy.settings import Embedding
from tallboy_daemon.embedding.base import EmbedderError
from tallboy_daemon.embedding.providers import create
from tests.hosts.isolation import HOSTS, run_host
from tests.hosts.serving import serving
from tests.support.daemon import eventually

pytestmark = pytest.mark.hosts

OLLAMA = HOSTS / "ollama/bin/ollama"


def ollama():
    return serving(OLLAMA, "serve", port=11434, OLLAMA_NO_CLOUD="1")


def install_model():
    run_host(OLLAMA, "create", "nomic-embed-text", cwd=HOSTS / "ollama-model")


def test_a_missing_model_names_its_remedy_and_overlong_texts_get_vectors():
    embedder = create(Embedding(provider="ollama"))
    compatible = create(
        Embedding(provider="openai", url="http://127.0.0.1:11434/v1", model="nomic-embed-text")
    )
    with ollama():
        with pytest.raises(EmbedderError, match="ollama pull nomic-embed-text"):
            embedder.load(print)
        install_model()
        embedder.load(print)
        coffee = "The café on the corner roasts its own beans and serves a fine espresso 🎉. "
        short, overlong, other = embedder.embed([coffee, coffee * 100, "tax law"])
        assert float(short @ overlong) > float(other @ overlong) + 0.25
        compatible.load(print)
        assert compatible.embed(["tax law"])[0] == pytest.approx(other, abs=1e-3)


def test_ollama_serves_is_stopped_and_is_caught_up_with(unstarted):
    disk, violin = "The database ran out of disk space.", "She plays the violin on Sundays."
    with ollama():
        install_model()
        daemon = unstarted.start('[embedding]\nprovider = "ollama"\nquery_seconds = 60')
        daemon.say("s", disk, "Lunch is at noon.")
        daemon("sync", embeddings=True)
        assert daemon.found("postgres storage full")[0] == disk

    daemon.say("s", violin)
    found = daemon("search", query="violin")
    assert found["degraded"] and [hit["text"] for hit in found["hits"]] == [violin]
    assert daemon("status")["pending_embeddings"] == 1

    with ollama():
        eventually(lambda: daemon("status")["pending_embeddings"] == 0, seconds=120)
        assert daemon.found("weekend musician")[0] == violin
        assert not daemon("search", query="violin")["degraded"]

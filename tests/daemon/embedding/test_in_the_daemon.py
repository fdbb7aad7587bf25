"""What users see of a failing embedder."""

import threading

from tests.support.daemon import eventually
from tests.support.embedding_server import EmbeddingServer
from tests.support.model_hub import ModelHub


def ollama(server, more="query_seconds = 60"):
    return f'[embedding]\nprovider = "ollama"\nurl = "{server.url}"\n{more}'


def similarities(daemon, query):
    return [hit["similarity"] for hit in daemon("search", query=query)["hits"]]


def test_storing_works_while_the_server_is_down_and_vectors_follow(unstarted):
    with EmbeddingServer() as server:
        daemon = unstarted.start(ollama(server))
        daemon("sync", embeddings=True)
    daemon.say("s", "the heron has landed")
    assert daemon("search", query="heron")["degraded"] and similarities(daemon, "heron") == [None]
    assert "start the server" in daemon("status")["embedder"]["detail"]
    with EmbeddingServer(port=server.server_port):
        eventually(lambda: daemon("status")["pending_embeddings"] == 0)
        assert similarities(daemon, "the heron has landed")[0] > 0.99


def test_a_slow_query_degrades_only_itself(unstarted):
    with EmbeddingServer() as server:
        awake = threading.Event()
        server.override = lambda texts: texts == ["search_query: slow"] and awake.wait(60) and None
        daemon = unstarted.start(ollama(server, "query_seconds = 0.2"))
        daemon("sync", embeddings=True)
        assert daemon("search", query="slow")["degraded"]
        assert daemon("status")["embedder"]["state"] == "ready"
        awake.set()
        eventually(lambda: not daemon("search", query="quick")["degraded"])


def test_another_model_embeds_everything_again_whatever_its_size(unstarted):
    with EmbeddingServer(dimensions=768) as server:
        daemon = unstarted.start(ollama(server))
        daemon.say("s", "the heron has landed")
        daemon("sync", embeddings=True)
        for model, dimensions in (("same-size", 768), ("odd-size", 13)):
            daemon.stop()
            server.dimensions = dimensions
            server.requests.clear()
            daemon.start(ollama(server, f'query_seconds = 60\nmodel = "{model}"'))
            daemon("sync", embeddings=True)
            assert server.texts.count("the heron has landed") == 1
            assert similarities(daemon, "the heron has landed")[0] > 0.99


def test_a_hanging_download_holds_up_neither_work_nor_exit(unstarted, home, monkeypatch):
    with ModelHub() as hub:
        hub.hangs = True
        monkeypatch.setenv("HF_HUB_CACHE", str(home / "cache"))
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "600")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        daemon = unstarted.start("")
        eventually(lambda: hub.requests)
        daemon.say("s", "the heron has landed")
        assert daemon.found("heron") and daemon("status")["embedder"]["state"] == "downloading"
        daemon.process.terminate()
        assert daemon.process.wait(60) == 0

"""A server that says when to come back. The endpoint's clock is the test's."""

import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from tallboy_daemon.embedding import endpoint
from tallboy_daemon.embedding.base import Busy
from tests.support.embedding_server import EmbeddingServer


@pytest.mark.parametrize(
    ("status", "header", "seconds"),
    [
        (429, lambda: "20", 20),
        (503, lambda: "20.5", 20.5),
        (429, lambda: formatdate(time.time() + 1000, usegmt=True), 1000),
        (429, lambda: "9" * 400, endpoint.LONGEST_WAIT_SECONDS),
        (429, lambda: "soon", 0),
        (429, lambda: "-5", 0),
    ],
)
def test_nothing_is_sent_until_the_time_is_up(monkeypatch, status, header, seconds):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(endpoint, "time", clock)
    with EmbeddingServer() as server:
        server.override, server.headers = lambda _: (status, b""), {"Retry-After": header()}
        asked = endpoint.Endpoint(server.url, None)
        with pytest.raises(Busy) as refusal:
            asked.post({"input": ["one"]}, 60)
        assert refusal.value.seconds == pytest.approx(seconds, rel=0.1)
        assert refusal.value.passing == (seconds <= endpoint.PASSING_SECONDS)
        server.override = lambda _: None
        if seconds:
            clock.monotonic = lambda: seconds * 0.8
            with pytest.raises(Busy):
                asked.post({"input": ["early"]}, 60)
        clock.monotonic = lambda: seconds
        assert asked.post({"input": ["two"]}, 60)[0] == 200 and server.texts == ["one", "two"]


def test_one_refusal_degrades_one_search_and_many_are_reported(unstarted):
    with EmbeddingServer() as server:
        daemon = unstarted.start(
            f'[embedding]\nprovider = "ollama"\nurl = "{server.url}"\nquery_seconds = 60'
        )
        daemon("sync", embeddings=True)
        server.override = lambda texts: "rush" in texts[0] and (429, b"")
        assert daemon("search", query="rush")["degraded"]
        assert not daemon("search", query="calm")["degraded"]
        server.override = lambda texts: (429, b"")
        for _ in range(endpoint.PASSING_REFUSALS + 1):
            daemon("search", query="rush")
        assert "quota" in daemon("status")["embedder"]["detail"]

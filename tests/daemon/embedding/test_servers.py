import itertools
import logging

import numpy as np
import pytest

from tallboy import settings
from tallboy.errors import SettingsError
from tallboy.settings import Embedding
from tallboy_daemon.embedding import remote
from tallboy_daemon.embedding.base import EmbedderError, TextFailed
from tallboy_daemon.embedding.providers import create
from tests.support.daemon import eventually
from tests.support.embedding_server import EmbeddingServer, vector_of

TOO_LONG = 400, {"error": "the input length exceeds the context length"}


@pytest.fixture
def server():
    with EmbeddingServer() as running:
        yield running


def loaded(server, provider="ollama", **given):
    usual = {"url": server.url, "query_seconds": 30, "model": "plain" if provider == "openai" else None}
    embedder = create(Embedding(provider=provider, **usual | given))
    embedder.load(lambda share: None)
    server.requests.clear()
    return embedder


def expected(text, dimensions=48):
    vector = np.array(vector_of(text, dimensions))
    return pytest.approx(vector / np.linalg.norm(vector), abs=1e-6)


@pytest.mark.parametrize(("provider", "dimensions"), [("ollama", 768), ("openai", 7)])
def test_texts_go_in_batches_and_come_back_in_order_at_unit_length(server, provider, dimensions):
    server.dimensions = dimensions
    embedder = loaded(server, provider)
    texts = [f"text number {n}" for n in range(embedder.batch_size + 1)]
    vectors = embedder.embed(texts)
    assert vectors.dtype == np.float32
    assert list(vectors) == [expected(text, dimensions) for text in texts]
    assert [len(request["input"]) for request in server.requests] == [embedder.batch_size, 1]
    assert embedder.embed([]).shape == (0, dimensions)


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ({}, ["search_document: stored", "search_query: asked"]),
        (
            {"provider": "openai", "model": "Nomic-Embed-Text-v1.5"},
            ["search_document: stored", "search_query: asked"],
        ),
        ({"model": "all-minilm"}, ["stored", "asked"]),
        ({"document_prefix": "", "query_prefix": "query: "}, ["stored", "query: asked"]),
    ],
)
def test_task_prefixes(server, given, sent):
    embedder = loaded(server, **given)
    embedder.embed(["stored"])
    assert embedder.embed_query("asked") == expected(sent[1])
    assert server.texts == sent
    assert server.requests[0]["model"] == given.get("model", "nomic-embed-text")


@pytest.mark.parametrize(
    ("provider", "ending", "path"),
    [
        ("ollama", "/", "/api/embed"),
        ("openai", "", "/v1/embeddings"),
        ("openai", "/v1/", "/v1/embeddings"),
        ("openai", "/x/embeddings?api-version=1", "/x/embeddings?api-version=1"),
    ],
)
def test_a_url_may_be_given_as_people_copy_it(server, provider, ending, path):
    loaded(server, provider, url=server.url + ending).embed(["x"])
    assert server.requests[0]["path"] == path


def test_whatever_changes_the_vectors_changes_the_space():
    def space(**given):
        return create(Embedding(**given)).space

    different = [
        space(),
        space(provider="ollama"),
        space(provider="ollama", model="other"),
        space(provider="ollama", document_prefix=""),
        space(provider="openai", model="m", url="http://127.0.0.1:1"),
        space(provider="openai", model="m", url="http://127.0.0.1:2"),
    ]
    assert len(set(different)) == len(different)
    assert space(provider="ollama", model="nomic-embed-text:latest", threads=4) == different[1]


def test_an_overlong_text_is_shortened_and_its_batch_survives(server):
    embedder = loaded(server, model="plain")
    server.override = lambda texts: TOO_LONG if max(map(len, texts)) > 200 else None
    long = "café 🎉 " * 100
    vectors = embedder.embed(["first", long, "last"])
    assert list(vectors) == [expected("first"), expected(long[:175]), expected("last")]
    assert embedder.embed_query(long) == expected(long[:175])


@pytest.mark.parametrize(
    "refusal",
    [(400, {"error": "cannot embed poison"}), (500, b"NaN in poison"), (200, {"embeddings": [[0.0] * 48]})],
)
def test_a_text_that_always_fails_blocks_nothing_and_is_never_logged(server, caplog, refusal):
    caplog.set_level(logging.INFO)
    server.dimensions = 512
    embedder = loaded(server, model="plain")
    server.override = lambda texts: refusal if any("poison" in text for text in texts) else None
    vectors = embedder.embed(["poison one", "sound", "poison two"])
    assert vectors[1] == expected("sound", 512)
    assert vectors @ vectors.T == pytest.approx(np.eye(3), abs=0.2)
    with pytest.raises(TextFailed) as raised:
        embedder.embed_query("poison")
    assert "keyword only" in caplog.text
    assert "poison" not in caplog.text + str(raised.value)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((404, {"error": "model not found, try pulling it first"}), "ollama pull nomic-embed-text"),
        ((400, {"error": "this model does not support embeddings"}), "does not support embeddings"),
        ((500, b"out of memory"), "out of memory"),
        ((401, b""), "api_key_variable"),
        ((429, b""), "tried again"),
        ((302, b""), "embedding.url"),
        ((200, b"<html>\xff"), "other than vectors"),
        ((200, b"[" * 100_000), "other than vectors"),
        ((200, {"embeddings": [["a"]]}), "other than vectors"),
        ((200, {"embeddings": [[1.0], [1.0, 2.0]]}), "other than vectors"),
        ((200, {"embeddings": []}), "usable vector"),
        ((200, {"embeddings": [[1e300] * 48]}), "usable vector"),
        ((200, {"embeddings": [[1.0] * 5]}), "5 dimensions, not 48"),
        ((200, itertools.repeat(b" " * (1 << 20))), "over 32 MB"),
    ],
)
def test_a_failing_server_is_an_error_with_its_remedy_until_it_recovers(server, reply, message):
    embedder = loaded(server)
    server.override = lambda texts: reply
    with pytest.raises(EmbedderError, match=message):
        embedder.embed(["one"])
    with pytest.raises(EmbedderError):
        embedder.embed_query("one")
    server.override = lambda texts: None
    assert embedder.embed(["one"])[0] == expected("one")


def test_a_stopped_server_is_named_without_its_password():
    with EmbeddingServer() as server:
        embedder = loaded(server, url=server.url.replace("//", "//me:" + "sesame@"))
    with pytest.raises(EmbedderError, match=f"cannot reach {server.url}/api/embed .*start the server"):
        embedder.embed(["x"])


def test_a_stuck_server_is_sent_one_query_and_is_down_only_if_it_stays_stuck(server, monkeypatch):
    embedder = loaded(server, query_seconds=0.05)
    server.override = lambda texts: server.closing.wait() and None
    with pytest.raises(TextFailed, match="query_seconds"):
        embedder.embed_query("first")
    with pytest.raises(TextFailed, match="earlier query"):
        embedder.embed_query("second")
    monkeypatch.setattr(remote, "STUCK_SECONDS", 0)
    with pytest.raises(EmbedderError, match="earlier query") as raised:
        embedder.embed_query("third")
    assert not isinstance(raised.value, TextFailed)
    assert eventually(lambda: server.texts) == ["search_query: first"]


def test_a_reply_that_trickles_meets_the_deadline(server, monkeypatch):
    embedder = loaded(server)
    monkeypatch.setattr(remote, "BATCH_SECONDS", 0.2)
    server.override = lambda texts: (200, (b" " for _ in iter(lambda: server.closing.wait(0.01), True)))
    with pytest.raises(EmbedderError, match="in time"):
        embedder.embed(["x"])


def test_a_huge_or_broken_text_is_cut_and_mended_before_it_is_sent(server):
    loaded(server, model="plain").embed(["\ud800" + "x" * 1_000_000])
    assert server.texts == ["?" + "x" * 7999]


def test_the_key_comes_only_from_the_named_variable(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not this")
    loaded(server, "openai").embed(["x"])
    assert server.requests[0]["key"] is None
    with pytest.raises(EmbedderError, match="MY_KEY"):
        loaded(server, "openai", api_key_variable="MY_KEY")
    monkeypatch.setenv("MY_KEY", "sesame\n")
    loaded(server, "openai", api_key_variable="MY_KEY").embed(["x"])
    assert server.requests[0]["key"] == "Bearer sesame"


def test_a_proxy_is_used_for_other_hosts_and_never_for_loopback(server, monkeypatch):
    with EmbeddingServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        loaded(server)
        assert proxy.requests == []
        loaded(server, "openai", url="http://embeddings.invalid")
        assert proxy.requests[0]["path"] == "http://embeddings.invalid/v1/embeddings"


@pytest.mark.parametrize(
    ("lines", "named"),
    [
        ('provider = "openai"', "`url` and `model`"),
        ('provider = "ollama"\nurl = "127.0.0.1:11434"', "`url`"),
        ('model = "nomic-embed-text"', "`model`"),
    ],
)
def test_settings_that_cannot_work_are_refused_by_name(home, lines, named):
    (home / "config.toml").write_text(f"[embedding]\n{lines}")
    with pytest.raises(SettingsError, match=named):
        settings.load(str(home / "config.toml"))

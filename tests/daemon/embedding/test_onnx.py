import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tallboy.settings import Embedding
from tallboy_daemon.embedding.base import EmbedderError
from tallboy_daemon.embedding.providers import create


@pytest.fixture(scope="module")
def embedder():
    embedder = create(Embedding())
    embedder.load(lambda share: None)
    return embedder


def test_a_paraphrase_is_closer_than_another_subject(embedder):
    vectors = embedder.embed(["The database ran out of disk space.", "She plays the violin on Sundays."])
    near, far = vectors @ embedder.embed_query("storage for postgres is full")
    assert vectors.shape == (2, 384) and vectors.dtype == np.float32
    assert near > 0.4 and far < 0.15


def test_vectors_agree_with_the_unquantised_model(embedder):
    vector = embedder.embed_query("This is an example sentence")
    assert vector[:3] == pytest.approx([0.0677, 0.0633, 0.0487], abs=0.02)


def test_it_reads_256_tokens_and_no_more(embedder):
    def differs_after(words):
        first, second = embedder.embed(["the " * words + "violin", "the " * words + "database"])
        return not np.array_equal(first, second)

    assert differs_after(253)
    assert not differs_after(254)


@pytest.mark.parametrize("text", ["", " \n", "\0", "\ud800 alone", "🎉", "数据库", "x" * 1_000_000], ids=len)
def test_any_text_gets_a_unit_vector(embedder, text):
    assert np.linalg.norm(embedder.embed([text])[0]) == pytest.approx(1, abs=1e-5)


def test_a_vector_depends_on_neither_its_batch_nor_other_threads(embedder):
    texts = [f"note {n} " * n for n in range(1, 13)]
    with ThreadPoolExecutor(4) as threads:
        assert np.array_equal(list(threads.map(embedder.embed_query, texts)), embedder.embed(texts))


def test_it_refuses_to_embed_before_loading():
    with pytest.raises(EmbedderError, match="not loaded"):
        create(Embedding()).embed_query("x")


def test_creating_an_embedder_imports_nothing_heavy():
    program = """
import sys
from tallboy.settings import Embedding
from tallboy_daemon.embedding.providers import create
assert create(Embedding(provider="none")) is None
create(Embedding()), create(Embedding(provider="ollama"))
print(*sys.modules)
"""
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"onnxruntime", "tokenizers", "httpx", "huggingface_hub"} & set(modules)

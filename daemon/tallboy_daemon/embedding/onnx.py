"""The default embedder: a small model run in this process."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tallboy.settings import Embedding
from tallboy_daemon.embedding import model_files
from tallboy_daemon.embedding.base import Embedder, EmbedderError, Vectors, beginning

if TYPE_CHECKING:
    from tokenizers import CompiledTokenizer

MAX_TOKENS = 256
DIMENSIONS = 384
THREADS = 2


class OnnxEmbedder(Embedder):
    """No call takes a lock, so a query never waits for a backfill."""

    model = model_files.REPOSITORY
    space = f"onnx:{model}:{model_files.WEIGHTS.sha256[:12]}"
    batch_size = 16

    def __init__(self, settings: Embedding) -> None:
        self._settings = settings
        self._loaded: tuple[CompiledTokenizer, Any] | None = None

    def load(self, downloading: Callable[[float], None]) -> None:
        _runtime()  # First, since the model is not worth fetching without it.
        files = model_files.obtain(self._settings.folder, downloading)
        try:
            tokenizer = _tokenizer(files[model_files.TOKENIZER])
            self._loaded = tokenizer, _session(files[model_files.WEIGHTS])
        except Exception as error:  # neither library's errors share a narrower base
            raise EmbedderError(f"cannot load {self.model}: {error}") from error

    def embed(self, texts: Sequence[str]) -> Vectors:
        # One at a time: padding wastes work, and int8 scaling would make a vector depend on its batch.
        # The threads are new, so that they take on the caller's priority.
        with ThreadPoolExecutor(self._settings.threads or THREADS) as threads:
            return np.array(list(threads.map(self.embed_query, texts)), np.float32).reshape(-1, DIMENSIONS)

    def embed_query(self, query: str) -> Vectors:
        if self._loaded is None:
            raise EmbedderError(f"{self.model} is not loaded yet")
        tokenizer, session = self._loaded
        ids = np.array([tokenizer.encode(beginning(query)).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        try:
            mean: Vectors = session.run(None, inputs)[0][0].mean(axis=0)
        except Exception as error:
            raise EmbedderError(f"{self.model} failed: {error}") from error
        return mean / np.linalg.norm(mean)


def _tokenizer(path: Path) -> "CompiledTokenizer":
    from tokenizers import Tokenizer, Truncation

    tokenizer = Tokenizer.from_file(path)
    # The file asks for exactly 128 tokens, which would cut a drawer in half.
    tokenizer.padding = None
    tokenizer.truncation = Truncation(max_length=MAX_TOKENS)
    return tokenizer.compile()


def _runtime() -> Any:
    # The official builds report to Microsoft unless this is set before the import.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime
    except ImportError as error:
        raise EmbedderError(
            f"the default model needs onnxruntime, which is not made for every system ({error}); "
            'install it if there is one for yours, or set `embedding.provider` to "ollama" or "openai"'
        ) from error
    return onnxruntime


def _session(path: Path) -> Any:
    onnxruntime = _runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # A memory plan is kept for every input length, and there are hundreds of lengths.
    options.enable_mem_pattern = False
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])

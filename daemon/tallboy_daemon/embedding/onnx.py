"""The default embedder: a sentence model run in this process."""

import hashlib
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import numpy as np

from tallboy.settings import Embedding
from tallboy_daemon.embedding import model_choice, model_files, recipe
from tallboy_daemon.embedding.base import Embedder, EmbedderError, Vectors, beginning, prefixes
from tallboy_daemon.embedding.recipe import POOLINGS, Recipe

if TYPE_CHECKING:
    from tokenizers import CompiledTokenizer

THREADS = 2
POOLED = "sentence_embedding"
"""The output of a graph that does its own pooling."""


class _Loaded(NamedTuple):
    tokenizer: "CompiledTokenizer"
    session: Any
    inputs: dict[str, str]
    """The type of each."""
    output: str
    recipe: Recipe


class OnnxEmbedder(Embedder):
    """No call takes a lock, so a query never waits for a backfill."""

    model = model_files.REPOSITORY
    space = f"onnx:{model}:{str(model_files.WEIGHTS.sha256)[:12]}"
    batch_size = 16

    def __init__(self, settings: Embedding) -> None:
        self._settings = settings
        self._loaded: _Loaded | None = None

    def _obtain(self, downloading: Callable[[float], None]) -> tuple[Path, Path, Recipe]:
        """The tokenizer, the weights, and how to run them."""
        files = model_files.obtain(self._settings.folder, downloading)
        return files[model_files.TOKENIZER], files[model_files.WEIGHTS], Recipe(max_tokens=256)

    def load(self, downloading: Callable[[float], None]) -> None:
        _runtime()  # First, since the model is not worth fetching without it.
        try:
            tokenizer_file, weights, how = self._obtain(downloading)
        except OSError as error:
            raise EmbedderError(f"cannot use the model file {error.filename}: {error.strerror}") from error
        try:
            tokenizer, session = _tokenizer(tokenizer_file, how.max_tokens), _session(weights)
        except Exception as error:  # neither library's errors share a narrower base
            raise EmbedderError(f"cannot load {self.model}: {error}") from error
        inputs = {each.name: each.type for each in session.get_inputs()}
        self._loaded = _Loaded(tokenizer, session, inputs, self._output(session, how), how)

    def _output(self, session: Any, how: Recipe) -> str:
        outputs: list[str] = [each.name for each in session.get_outputs()]
        if POOLED in outputs:
            return POOLED
        if outputs == ["logits"]:
            raise EmbedderError(f"{self.model} gives scores rather than vectors; choose a sentence model")
        if lacking := how.further_steps if how.pooling in POOLINGS else (f"{how.pooling} pooling",):
            raise EmbedderError(
                f"{self.model} needs a step that its ONNX file lacks ({', '.join(lacking)}); "
                f"export it with the output `{POOLED}`"
            )
        return outputs[0]

    def embed(self, texts: Sequence[str]) -> Vectors:
        # One at a time: padding wastes work, and int8 scaling would make a vector depend on its batch.
        # The threads are new, so that they take on the caller's priority.
        with ThreadPoolExecutor(self._settings.threads or THREADS) as threads:
            return np.array(list(threads.map(partial(self._vector, is_query=False), texts)), np.float32)

    def embed_query(self, query: str) -> Vectors:
        return self._vector(query, is_query=True)

    def _vector(self, text: str, *, is_query: bool) -> Vectors:
        if self._loaded is None:
            raise EmbedderError(f"{self.model} is not loaded yet")
        tokenizer, session, inputs, output, how = self._loaded
        text = how.prefixes[is_query] + beginning(text)
        try:
            ids = tokenizer.encode(text.lower() if how.lower_case else text).ids or [0]
            made = session.run([output], _feed(ids, inputs))[0][0].astype(np.float32, copy=False)
        except Exception as error:
            raise EmbedderError(f"{self.model} failed: {error}") from error
        vector: Vectors = POOLINGS[how.pooling](made) if made.ndim == 2 else made
        if vector.ndim != 1 or not np.isfinite(length := np.linalg.norm(vector)):
            raise EmbedderError(f"{self.model} gives no usable vectors; choose a sentence model")
        return vector / length if length else vector


class ChosenEmbedder(OnnxEmbedder):
    """Any other model. Its space is known once it is loaded, and follows its files rather than its name."""

    batch_size = 4

    def __init__(self, settings: Embedding, model: str) -> None:
        super().__init__(settings)
        self.model = model

    def _obtain(self, downloading: Callable[[float], None]) -> tuple[Path, Path, Recipe]:
        settings = self._settings
        if folder := settings.model_folder:
            files = model_choice.in_folder(folder)
        else:
            files = model_choice.from_hub(self.model, downloading)
        paths = {file.name: path for file, path in files.items()}
        how = recipe.read(paths)
        how = msgspec.structs.replace(
            how,
            pooling=settings.pooling or how.pooling,
            prefixes=prefixes(self.model, settings, how.prefixes),
        )
        sums = [file.sha256 for file in files if file.name not in recipe.FILES]
        deciding = msgspec.json.encode([sums, how.max_tokens, how.pooling, how.lower_case, how.prefixes[0]])
        self.space = f"onnx:{hashlib.sha256(deciding).hexdigest()[:24]}"
        weights = next(path for name, path in paths.items() if name.endswith(".onnx"))
        return paths[recipe.TOKENIZER], weights, how


def _feed(ids: list[int], inputs: dict[str, str]) -> dict[str, Any]:
    known = {
        "input_ids": ids,
        "attention_mask": [1] * len(ids),
        "token_type_ids": [0] * len(ids),
        "position_ids": range(len(ids)),
    }
    return {
        name: np.array([known[name]], np.int32 if "int32" in kind else np.int64)
        for name, kind in inputs.items()
        if name in known  # The runtime names what else a graph wants.
    }


def _tokenizer(path: Path, max_tokens: int) -> "CompiledTokenizer":
    from tokenizers import Tokenizer, Truncation

    tokenizer = Tokenizer.from_file(path)
    # The file keeps what training used: often exactly 128 tokens, which would cut a drawer in half.
    tokenizer.padding = None
    tokenizer.truncation = Truncation(max_length=max_tokens)
    return tokenizer.compile()


def _runtime() -> Any:
    # The official builds report to Microsoft unless this is set before the import.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime
    except ImportError as error:
        raise EmbedderError(
            f"the model needs onnxruntime, which is not made for every system ({error}); "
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

"""How a sentence model is meant to be run, as its own files say."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec import Struct

from tallboy_daemon.embedding.base import EmbedderError, Vectors

T = TypeVar("T")

TOKENIZER = "tokenizer.json"
_MODULES = "modules.json"
_POOLING = "1_Pooling/config.json"
_SENTENCES = "sentence_bert_config.json"
_PROMPTS = "config_sentence_transformers.json"
_TOKENIZING = "tokenizer_config.json"
_NETWORK = "config.json"
FILES = (_MODULES, _POOLING, _SENTENCES, _PROMPTS, _TOKENIZING, _NETWORK)
"""Any of them may be missing."""

MAX_TOKENS = 512
"""More than a drawer holds. Memory grows with the square of the length."""

POOLINGS: dict[str, Callable[[Vectors], Any]] = {
    "mean": lambda tokens: tokens.mean(axis=0),
    "cls": lambda tokens: tokens[0],
    "lasttoken": lambda tokens: tokens[-1],
    "max": lambda tokens: tokens.max(axis=0),
    "weightedmean": lambda tokens: np.arange(1, len(tokens) + 1, dtype=np.float32) @ tokens,
}
"""From the tokens' vectors to the text's, of any length."""


class Recipe(Struct, frozen=True):
    max_tokens: int
    pooling: str = "mean"
    lower_case: bool = False
    prefixes: tuple[str, str] = ("", "")
    """For stored texts and for queries."""
    further_steps: tuple[str, ...] = ()
    """What follows or changes the pooling. Only the graph itself can do these."""


class _Module(Struct):
    type: str


class _Limits(Struct):
    max_seq_length: float | None = None
    model_max_length: float | None = None
    max_position_embeddings: float | None = None
    do_lower_case: bool | None = None


class _Prompts(Struct):
    prompts: dict[str, str] = {}
    default_prompt_name: str | None = None

    def first(self, *names: str) -> str:
        return next(filter(None, map(self.prompts.get, (*names, self.default_prompt_name or ""))), "")


def read(files: Mapping[str, Path]) -> Recipe:
    def parsed(name: str, shape: type[T], missing: bytes = b"{}") -> T:
        content = files[name].read_bytes().removeprefix(b"\xef\xbb\xbf") if name in files else missing
        try:
            return msgspec.json.decode(content, type=shape)
        except msgspec.DecodeError as error:
            raise EmbedderError(f"cannot read {files[name]}: {error}") from error

    sentences, prompts = parsed(_SENTENCES, _Limits), parsed(_PROMPTS, _Prompts)
    limits = parsed(_TOKENIZING, _Limits).model_max_length, parsed(_NETWORK, _Limits).max_position_embeddings
    pooling = parsed(_POOLING, dict[str, Any])
    steps = [module.type.rpartition(".")[2] for module in parsed(_MODULES, list[_Module], b"[]")]
    if pooling.get("include_prompt") is False:
        steps.append("pooling without the prefix")
    return Recipe(
        max_tokens=int(min(filter(None, (sentences.max_seq_length, *limits, MAX_TOKENS)))),
        pooling=_pooling(pooling),
        lower_case=bool(sentences.do_lower_case),
        prefixes=(prompts.first("document", "passage", "corpus"), prompts.first("query")),
        further_steps=tuple(step for step in steps if step not in ("Transformer", "Pooling", "Normalize")),
    )


def _pooling(config: dict[str, Any]) -> str:
    """Newer files name the mode. Older ones have a switch for each, such as `pooling_mode_cls_token`."""
    switches = [key.split("_")[2] for key, on in config.items() if key.startswith("pooling_mode_") and on]
    mode = str(config.get("pooling_mode") or " and ".join(switches) or "mean")
    return mode.removesuffix("_sqrt_len_tokens")  # That differs from the mean only in length.

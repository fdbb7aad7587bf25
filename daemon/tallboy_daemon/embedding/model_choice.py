"""The files of a model that the user chose, by its name on the hub or its folder."""

import os
import re
from collections.abc import Callable, Collection
from pathlib import Path

import msgspec

from tallboy import paths
from tallboy_daemon.embedding import model_files, recipe
from tallboy_daemon.embedding.base import EmbedderError
from tallboy_daemon.embedding.model_files import Model, ModelFile

PREFERRED = ("model_quantized.onnx", "model_quint8_avx2.onnx", "model.onnx")
"""Eight bits first: they take a quarter of the memory."""
LISTING_SECONDS = 30

_WEIGHTS = re.compile(r"(?:onnx/)?[\w.-]+\.onnx")


def in_folder(folder: str) -> dict[ModelFile, Path]:
    """The folder is the user's, so other files in it are another model rather than damage."""
    root = Path(os.path.expanduser(folder))
    if not root.is_dir():
        raise EmbedderError(f"the model's folder {root} is missing")
    found = (path for pattern in ("*", "*/*") for path in root.glob(pattern) if path.is_file())
    names = _needed(str(root), [path.relative_to(root).as_posix() for path in found])
    return {model_files.measured(name, root / name): root / name for name in names}


def from_hub(repository: str, downloading: Callable[[float], None]) -> dict[ModelFile, Path]:
    """The revision and the hashes of the first download hold until the user deletes their record."""
    record = Path(paths.data_folder(), "models", f"{repository.replace('/', '--')}.json")
    if record.exists():
        try:
            return model_files.from_cache(msgspec.json.decode(record.read_bytes(), type=Model), downloading)
        except msgspec.DecodeError as error:
            raise EmbedderError(
                f"{record} is damaged ({error}); delete it to record the model anew"
            ) from error
    model = _newest(repository)
    fetched = model_files.from_cache(model, downloading)
    files = {model_files.measured(file.name, path): path for file, path in fetched.items()}
    record.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = record.with_suffix(".new")
    draft.write_bytes(msgspec.json.encode(model._replace(files=tuple(files))))
    draft.replace(record)
    return files


def _newest(repository: str) -> Model:
    from huggingface_hub import HfApi

    with model_files.asking_hub(repository):
        info = HfApi().model_info(repository, files_metadata=True, token=False, timeout=LISTING_SECONDS)
    if not (info.sha and info.sha.isalnum()):
        raise EmbedderError(f"the hub names no revision of {repository}; check any HF_ENDPOINT mirror")
    listed = {
        file.rfilename: ModelFile(file.rfilename, file.size or 0, file.lfs.sha256 if file.lfs else None)
        for file in info.siblings or ()
    }
    return Model(repository, info.sha, tuple(listed[name] for name in _needed(repository, listed)))


def _needed(model: str, names: Collection[str]) -> list[str]:
    graphs = sorted(filter(_WEIGHTS.fullmatch, names))
    if not graphs:
        raise EmbedderError(f"{model} has no ONNX weights; choose a model with onnx/model.onnx, or export it")
    preferred = [graph for name in PREFERRED for graph in graphs if Path(graph).name == name]
    if not preferred and len(graphs) > 1:
        raise EmbedderError(f"{model} has several ONNX files; put one in a folder as model.onnx")
    if recipe.TOKENIZER not in names:
        raise EmbedderError(f"{model} has no {recipe.TOKENIZER}")
    weights = (preferred or graphs)[0]
    # A large model keeps its numbers beside the graph.
    numbers = filter(re.compile(rf"{re.escape(weights)}[._]data(?:_\d+)?").fullmatch, names)
    return [weights, *sorted(numbers), recipe.TOKENIZER, *(name for name in recipe.FILES if name in names)]

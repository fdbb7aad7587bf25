"""A model's files: found or fetched, and checked before every load."""

import hashlib
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from tallboy_daemon.embedding.base import EmbedderError

log = logging.getLogger(__name__)


class ModelFile(NamedTuple):
    name: str
    size: int
    sha256: str | None
    """None until the first download, unless the hub tells it."""


class Model(NamedTuple):
    repository: str
    revision: str
    files: tuple[ModelFile, ...]


REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
TOKENIZER = ModelFile(
    "tokenizer.json", 711_661, "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"
)
WEIGHTS = ModelFile(
    "onnx/model_quantized.onnx",
    22_972_370,
    "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
)
FILES = (TOKENIZER, WEIGHTS)
DEFAULT = Model(REPOSITORY, REVISION, FILES)
PROGRESS_STEP = 256 * 1024


def obtain(folder: str | None, downloading: Callable[[float], None]) -> dict[ModelFile, Path]:
    """Where each file of the default model is, once it has passed its check."""
    if folder:
        return {file: _from_folder(Path(os.path.expanduser(folder)), file) for file in FILES}
    return from_cache(DEFAULT, downloading)


def _from_folder(folder: Path, file: ModelFile) -> Path:
    """The folder is the user's, so a bad file in it is reported and left alone."""
    remedy = (
        f"copy {file.name} there from {REPOSITORY} at revision {REVISION}, or unset `embedding.folder`; "
        "if the folder holds another model, name that in `embedding.model`"
    )
    path = next((p for p in (folder / file.name, folder / Path(file.name).name) if p.is_file()), None)
    if path is None:
        raise EmbedderError(f"{folder / file.name} is missing; {remedy}")
    if not _is_sound(path, file):
        raise EmbedderError(f"{path} fails its SHA-256 check; {remedy}")
    return path


def from_cache(model: Model, downloading: Callable[[float], None]) -> dict[ModelFile, Path]:
    """Fetches what is missing or damaged."""
    snapshot = _cache_folder() / f"models--{model.repository.replace('/', '--')}/snapshots/{model.revision}"
    paths = {file: snapshot / file.name for file in model.files}
    missing = [file for file in model.files if not _keep_if_sound(paths[file], file)]
    total, received = sum(file.size for file in missing), 0

    def advance(count: int) -> None:
        nonlocal received
        received += count
        downloading(min(1.0, received / total) if total else 0)

    for file in missing:
        advance(0)
        paths[file] = _download(model, file, advance)
        if not _keep_if_sound(paths[file], file):
            raise EmbedderError(
                f"the downloaded {file.name} fails its SHA-256 check and was deleted; "
                "check any proxy or HF_ENDPOINT mirror, or set `embedding.folder`"
            )
    return paths


def _cache_folder() -> Path:
    from huggingface_hub import constants  # this alone is quick to import

    return Path(constants.HF_HUB_CACHE)


def measured(name: str, path: Path) -> ModelFile:
    with path.open("rb") as content:
        return ModelFile(name, path.stat().st_size, hashlib.file_digest(content, "sha256").hexdigest())


def _is_sound(path: Path, file: ModelFile) -> bool:
    return file.sha256 is None or measured(file.name, path).sha256 == file.sha256


def _keep_if_sound(path: Path, file: ModelFile) -> bool:
    if not path.is_file():
        return False
    if _is_sound(path, file):
        return True
    log.warning("deleting %s, which fails its SHA-256 check", path)
    # The snapshot only links to a blob, which the next download would link to again.
    path.resolve().unlink(missing_ok=True)
    path.unlink(missing_ok=True)
    return False


def _download(model: Model, file: ModelFile, advance: Callable[[int], None]) -> Path:
    from huggingface_hub import hf_hub_download

    class Progress:
        """As much of a tqdm bar as a download uses."""

        def __init__(self, **_: object) -> None:
            self.update = advance

        def __enter__(self) -> "Progress":
            return self

        def __exit__(self, *_: object) -> None:
            pass

    bar: Any = Progress
    with asking_hub(model.repository):
        return Path(
            hf_hub_download(model.repository, file.name, revision=model.revision, token=False, tqdm_class=bar)
        )


@contextmanager
def asking_hub(repository: str) -> Iterator[None]:
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True
    constants.HF_HUB_DISABLE_XET = True  # one plain request, and no native threads to outlive the daemon
    constants.DOWNLOAD_CHUNK_SIZE = PROGRESS_STEP  # its own 10 MB would move the bar twice
    try:
        yield
    except Exception as error:  # the library lets its HTTP client's errors through, besides its own
        cause = str(error.__cause__ or error).strip().partition("\n")[0] or type(error).__name__
        raise EmbedderError(
            f"cannot download {repository} ({cause}); "
            "check the network, or set `embedding.folder` to a copy of the model"
        ) from error

"""A daemon with a store of its own, which reads no logs and is gone afterwards."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import msgspec
import tomlkit

from tallboy import lifecycle, settings
from tallboy.client import Client
from tallboy.errors import Unavailable

EMBEDDINGS: dict[str, dict[str, Any]] = {
    "configured": {},
    "user": {"roles": ["user"]},
    "none": {"provider": "none"},
}
"""What each choice changes in the user's `[embedding]` settings."""

_PASSED_ON = ("PATH", "LANG", "LC_", "PYTHON", "HF_", "SSL_", "REQUESTS_CA", "CURL_CA", "TMPDIR")
_POLL_SECONDS = 0.02


@contextmanager
def daemon(embed: str = "configured") -> Iterator[Client]:
    """It embeds, cuts and budgets as the user's settings say."""
    mine = settings.load()
    with ExitStack() as stack:
        _exit_on_signals(stack)
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tb")))
        (folder / "config.toml").write_text(_config(mine, embed), encoding="utf-8")
        output = stack.enter_context((folder / "output").open("wb"))
        process = subprocess.Popen(
            [sys.executable, "-m", "tallboy_daemon"],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=folder,
            env=_environment(mine, folder),
        )
        stack.callback(process.wait)
        stack.callback(process.kill)  # Its store is about to be deleted.
        client = stack.enter_context(Client(str(folder / "tallboy.sock"), client="bench"))
        _wait_for(client, process, folder / "output")
        yield client


def embedder(client: Client) -> str:
    """Waits for every vector, and names what made them."""
    client.sync(embeddings=True)
    return client.status().embedder.model or "keywords only"


def _exit_on_signals(stack: ExitStack) -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        stack.callback(signal.signal, number, signal.signal(number, lambda got, _: sys.exit(128 + got)))


def _config(mine: settings.Settings, embed: str) -> str:
    embedding = {
        name: value for name, value in msgspec.to_builtins(mine.embedding).items() if value is not None
    }
    if mine.embedding.folder:
        embedding["folder"] = os.path.abspath(os.path.expanduser(mine.embedding.folder))
    return tomlkit.dumps(
        {
            "recording": {"auto_record": False},
            "embedding": embedding | EMBEDDINGS[embed],
            "chunking": msgspec.to_builtins(mine.chunking),
            "context": msgspec.to_builtins(mine.context),
        }
    )


def _environment(mine: settings.Settings, folder: Path) -> dict[str, str]:
    """With another home and none of the agents' variables, but the same cache of models."""
    cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    kept = {"HF_HOME": os.path.join(cache, "huggingface")} | {
        name: value
        for name, value in os.environ.items()
        if name.startswith(_PASSED_ON)
        or name.lower().endswith("_proxy")
        or name == mine.embedding.api_key_variable
    }
    models = os.path.abspath(os.path.expanduser(kept["HF_HOME"]))
    return kept | {"HF_HOME": models, "HOME": str(folder), "TALLBOY_HOME": str(folder)}


def _wait_for(client: Client, process: "subprocess.Popen[bytes]", output: Path) -> None:
    deadline = time.monotonic() + lifecycle.START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        try:
            client.status()
        except Unavailable:
            time.sleep(_POLL_SECONDS)
        else:
            return
    said = output.read_text(errors="replace").strip().rpartition("\n")[2]
    raise Unavailable(f"the benchmark's own daemon did not start: {said}")

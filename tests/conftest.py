"""Every test runs in a scratch home, so that no real agent's logs are ever read."""

import os
import shutil
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.daemon import Daemon
from tests.support.machines import machines as machines

KEPT_VARIABLES = ("PATH", "LANG", "HF_", "SSL_", "REQUESTS_CA", "CURL_CA", "PYTEST_", "TERM", "TMPDIR")
KEPT_PROXIES = ("http_proxy", "https_proxy", "no_proxy")

os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(monkeypatch):
    """An empty HOME, with TALLBOY_HOME beside it. The path is short enough for a socket."""
    root = Path(tempfile.mkdtemp(prefix="tb")).resolve()
    (root / "home").mkdir()
    for name in list(os.environ):
        if not name.startswith(KEPT_VARIABLES) and name.lower() not in KEPT_PROXIES:
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(root / "home"))
    monkeypatch.setenv("TALLBOY_HOME", str(root / "data"))
    monkeypatch.setenv("TZ", "UTC")
    time.tzset()
    yield root / "home"
    shutil.rmtree(root)


@pytest.fixture
def unstarted(home):
    """A daemon for the test to `start` with its own settings."""
    daemon = Daemon(forked=True)
    yield daemon
    daemon.stop()


@pytest.fixture
def daemon(unstarted):
    """A running daemon without an embedder."""
    return unstarted.start()


@pytest.fixture
def embedding_daemon(unstarted):
    """A running daemon with the real model loaded."""
    unstarted.start("")("sync", embeddings=True)
    return unstarted

"""Several real stores side by side, which exchange exports."""

import itertools

import pytest

from tests.support.daemon import KEYWORDS_ONLY, Daemon


class Stores:
    def __init__(self, home, monkeypatch):
        self._home, self._monkeypatch, self._numbers = home, monkeypatch, itertools.count()
        self.running = []

    def start(self, config="", copy_of=None):
        """All of them watch the same home's logs, unless `config` says otherwise."""
        data = self._home.parent / f"d{next(self._numbers)}"
        self._monkeypatch.setenv("TALLBOY_HOME", str(data))
        if copy_of:
            data.mkdir(mode=0o700)
            copy_of("backup", path=str(data / "tallboy.db"))
        self.running.append(Daemon(forked=True))
        return self.running[-1].start(f"{config}\n{KEYWORDS_ONLY}")

    def export(self, source, **params):
        return source("export", path=str(self._home / f"export{next(self._numbers)}"), **params)["path"]

    def carry(self, source, target, **params):
        return target("import", path=self.export(source, **params))


@pytest.fixture
def stores(home, monkeypatch):
    started = Stores(home, monkeypatch)
    yield started
    for daemon in started.running:
        daemon.stop()

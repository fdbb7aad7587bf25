"""Real daemons, each with a home of its own, that reach each other through `tallboy peer serve`."""

import json

import pytest

from tests.support.daemon import KEYWORDS_ONLY, TALLBOY, Daemon


class Machine(Daemon):
    def __init__(self, root, name, monkeypatch):
        self.name, self.home, self._monkeypatch = name, root / name, monkeypatch
        self.home.mkdir()
        self.variables = {"HOME": str(self.home), "TALLBOY_HOME": str(root / f"{name}.data")}
        self.enter()
        super().__init__(forked=True)
        self.unplugged, self.wire = root / f"{name}.off", root / f"{name}.wire"
        """While the first exists, no call reaches it. The second gains all that calls to it carry."""

    def enter(self):
        """Commands now run on this machine."""
        for name, value in self.variables.items():
            self._monkeypatch.setenv(name, value)

    def start(self, config=None):
        self.enter()
        return super().start(config)

    @property
    def serve(self):
        return [
            "env",
            *(f"{name}={value}" for name, value in self.variables.items()),
            TALLBOY,
            "peer",
            "serve",
        ]

    def call(self, other, automatic=False, command=None, more=""):
        """Adds a peer to the settings."""
        gate = 'if [ -e "$0" ]; then echo no route >&2; exit 255; fi'
        tapped = ["bash", "-c", gate + '; w=$1; shift; "$@" < <(tee -a "$w" 2>/dev/null) | tee -a "$w"']
        command = command or [*tapped, str(other.unplugged), str(other.wire), *other.serve]
        self.config += f"\n[[peers]]\nname = '{other.name}'\ncommand = {json.dumps(command)}\n{more}\n"
        self.config += f"automatic = {json.dumps(automatic)}\n"
        (self.data / "config.toml").write_text(self.config)
        self("peers")


@pytest.fixture
def machines(home, monkeypatch):
    """Starts a machine by its name and settings."""
    started = []

    def start(name, config="", embedding=KEYWORDS_ONLY, before=None):
        started.append(machine := Machine(home.parent, name, monkeypatch))
        if before:
            before(machine)
        return machine.start(f'machine = "{name}"\n{config}\n{embedding}')

    yield start
    for machine in started:
        machine.stop()

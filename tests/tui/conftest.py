import pytest

from tallboy_tui.core import link


@pytest.fixture(autouse=True)
def quick_and_alone(monkeypatch, home):
    """Events show sooner, and the commands that the dashboard runs find none of this machine's programs."""
    monkeypatch.setattr(link, "THROTTLE_SECONDS", 0.05)
    monkeypatch.setattr(link, "RETRY_SECONDS", 0.05)
    monkeypatch.setenv("PATH", str(home / "bin"))


@pytest.fixture
def stocked(daemon):
    """Two wings with a session each."""
    messages = [
        ("user", "Why does the kiln crack the glaze?"),
        ("tool_call", "read_file\npath: firing.toml"),
        ("tool_result", "[ramp]\nrate = 150\nsoak = zirconium"),
        ("assistant", "The **ramp** is too steep. Use `rate = 60` above the soak."),
    ]
    daemon("record", session="firing", wing="kiln", messages=[{"role": r, "text": t} for r, t in messages])
    daemon.say(
        "tables", "The tide tables go stale after midnight", "Put the date in the cache key", wing="tides"
    )
    return daemon

import pytest


@pytest.fixture
def programs(home, monkeypatch):
    """A folder that is the whole PATH, so that no real agent or service manager is found."""
    folder = home.parent / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))
    return folder

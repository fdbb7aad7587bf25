import tomllib
from pathlib import Path

import pytest

from tallboy import paths, settings
from tallboy.errors import SettingsError
from tallboy.settings import Peer
from tallboy_agents.peers import setting

DESK = Peer("desk", "me@desk", '/opt/my "tools"/tallboy')
BOX = Peer("box", command=("docker", "exec"), seconds=5)
FILES = {
    "empty": "",
    "example": (Path(__file__).parents[2] / "config.example.toml").read_text(),
    "no last line end": '# Mine.\nuser = "ana"  # me',
    "windows": '\ufeff# Mine.\r\nuser = "ana"\r\n\r\n[chunking]\r\n# Small.\r\nsize = 900\r\n',
    "between tables": "[[peers]]\nname = 'desk'\nssh = 'old'\n\n# About chunks.\n[chunking]\nsize = 900\n",
    "inline": '# Mine.\npeers = [{name = "nas", ssh = "nas"}]  # one\n[chunking]\nsize = 900\n',
}


@pytest.fixture
def file():
    path = Path(paths.config_file())
    path.parent.mkdir()
    return path


@pytest.mark.parametrize("text", FILES.values(), ids=FILES)
def test_peers_come_and_go_and_the_comments_stay(file, text):
    file.write_bytes(text.encode())
    before = settings.load()
    others = tuple(peer for peer in before.peers if peer.name != "desk")
    setting.save("desk", DESK)
    setting.save("box", BOX)
    assert settings.load().peers == (*others, DESK, BOX)
    setting.save("desk", None)
    setting.save("box", None)
    after = file.read_bytes().decode()
    assert settings.load().peers == others
    assert tomllib.loads(after) | {"peers": []} == tomllib.loads(text.lstrip("\ufeff")) | {"peers": []}
    assert [line.partition("#")[2] for line in after.splitlines() if "#" in line] == [
        line.partition("#")[2] for line in text.splitlines() if "#" in line
    ]
    assert ("\r\n" in after) == ("\r\n" in text)


def test_a_link_stays_a_link_and_a_faulty_file_is_left_alone(file, home):
    (home / "dotfile").write_text("")
    file.symlink_to(home / "dotfile")
    setting.save("desk", DESK)
    assert file.is_symlink() and settings.load().peers == (DESK,)
    file.write_text("user = ")
    with pytest.raises(SettingsError, match="not valid TOML"):
        setting.save("box", BOX)
    assert file.read_text() == "user = "

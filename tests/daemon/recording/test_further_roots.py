"""Logs that lie where an agent's own files say."""

import os

from tallboy.settings import Recording
from tallboy_daemon.recording import roots
from tests.support.daemon import KEYWORDS_ONLY, eventually
from tests.support.databases import LiveDatabase
from tests.support.terminal_logs import LOGS, STORY, write_json


def test_databases_of_crush_and_profiles_of_hermes_are_found(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for folder in ("kiln/.crush", "elsewhere", "wheel", ".hermes/profiles/work"):
        (tmp_path / folder).mkdir(parents=True)
    listed = [{"path": "/src/glaze", "data_dir": str(tmp_path / "elsewhere")}, {"path": "/gone"}, 7]
    write_json(tmp_path / ".local/share/crush/projects.json", {"projects": listed})
    found = roots.further([str(tmp_path / "kiln"), str(tmp_path / "wheel")])
    assert {(root.format, root.path.removeprefix(f"{tmp_path}/")) for root in found} == {
        ("aider", "kiln"), ("aider", "wheel"), ("crush", "kiln/.crush"), ("crush", "elsewhere"),
        ("hermes", ".hermes/profiles/work"),
    }  # fmt: skip


def test_a_setting_may_move_the_logs_of_vibe_out_of_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".vibe").mkdir()
    (tmp_path / ".vibe/config.toml").write_text('[session_logging]\nsave_dir = "/srv/vibe"\n')
    assert roots.Root("/srv/vibe", "mistral-vibe") in roots.configured(Recording())


def test_they_are_followed_without_a_scan(unstarted, home):
    write_json(home / ".local/share/crush/projects.json", {"projects": [{"path": str(home / "kiln")}]})
    databases = {
        name: LiveDatabase(home / LOGS[name].path, LOGS[name].schema) for name in ("crush", "hermes")
    }
    LOGS["mistral-vibe"].lay(home, [])
    daemon = unstarted.start(KEYWORDS_ONLY + "[recording]\nscan_seconds = 3600")
    daemon("sync")
    for name, database in databases.items():
        for row in LOGS[name].tell(STORY):
            database.insert(*row)
    LOGS["mistral-vibe"].lay(home)
    eventually(
        lambda: (
            {each["agent"] for each in daemon("status")["sources"] if each["messages"]}
            == {*databases, "mistral-vibe"}
        )
    )


def test_a_log_that_was_read_as_generic_is_not_recorded_again_as_its_agents(unstarted, home):
    LOGS["mistral-vibe-2"].write(home / "logs/messages.jsonl", LOGS["mistral-vibe-2"].tell(STORY[:1]))
    folder = KEYWORDS_ONLY + '[[recording.sources]]\npath = "~/logs"\n'
    daemon = unstarted.start(folder + 'format = "jsonl"')
    daemon("sync")
    os.utime(home / "logs/messages.jsonl", (1e9, 1e9))
    daemon.restart(folder + 'format = "auto"')("sync")
    assert [each["text"] for each in daemon.all("list")] == [STORY[0][1]]

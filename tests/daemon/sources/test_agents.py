"""What holds for every line of the table of agents."""

import contextlib
import shutil
from pathlib import Path

import pytest

from tallboy.agents import AGENTS
from tallboy_agents.launcher import FOLDER_VARIABLES
from tallboy_cli.commands.launch import hook
from tallboy_daemon.sources.base import Unreadable
from tallboy_daemon.sources.registry import SOURCES, detect
from tests.support import invented
from tests.support.daemon import KEYWORDS_ONLY
from tests.support.logs import Recording, assert_same_in_pieces, read_log

LOGS = invented.every_log()
NAMED = [agent for agent in AGENTS if not agent.internal]
each_log = pytest.mark.parametrize(
    ("format", "name", "write", "records"), LOGS, ids=[f"{log[0]}-{log[1][-4:]}" for log in LOGS]
)


def lay(path, write, records):
    shutil.rmtree(path.parent, ignore_errors=True)
    path.parent.mkdir(parents=True)
    write(path, records)
    return path


def test_every_agent_has_an_invented_log():
    assert {log[0] for log in LOGS} == {agent.name for agent in AGENTS}, "see tests/support/invented.py"


@each_log
def test_no_other_format_claims_a_log(tmp_path, format, name, write, records):
    assert detect(lay(tmp_path / "logs" / name, write, records)) is SOURCES[format]


@each_log
def test_a_log_reads_the_same_whole_and_in_pieces(tmp_path, format, name, write, records):
    source, path = SOURCES[format], lay(tmp_path / "logs" / name, write, records)
    if write is invented.lines:
        assert_same_in_pieces(source, path, rounds=3, times=False)
        return
    # Any other file is saved anew as it grows.
    whole, pieces = read_log(source, path), Recording(source)
    for end in range(1, len(records) if isinstance(records, list) else 0):
        with contextlib.suppress(Unreadable):
            pieces.read(lay(path, write, records[:end]))
    assert whole.said
    assert pieces.read(lay(path, write, records), finished=True).said == whole.said


def test_a_damaged_log_is_reported_by_name(unstarted, home):
    damaged, settings = [], KEYWORDS_ONLY
    for number, (format, name, write, records) in enumerate(LOGS):
        if any(agent.name == format for agent in NAMED):
            path = lay(home / f"logs{number}" / name, write, records)
            path.write_bytes(b"\x28\xb5\x2f\xfd" + bytes(range(255, 0, -1)) * 20)  # It begins as zstd does.
            damaged.append(path)
            settings += f'\n[[recording.sources]]\npath = "{path}"\nformat = "{format}"\n'
    daemon = unstarted.start(settings)
    daemon("sync")
    problems = [problem for source in daemon("status")["sources"] for problem in source["problems"]]
    assert [path for path in damaged if not any(str(path) in problem for problem in problems)] == []


class Asked(dict):
    """An empty environment that notes what was looked for."""

    def get(self, name, default=None):
        self[name] = default
        return default


@pytest.mark.parametrize("agent", NAMED, ids=lambda agent: agent.name)
def test_an_agent_s_line_is_complete(tmp_path, agent):
    source, asked = SOURCES[agent.name], Asked()
    source.roots(tmp_path, asked)
    assert source.agent == agent.name
    assert set(asked) <= set(agent.variables) <= set(FOLDER_VARIABLES)
    assert not (agent.hooks and agent.hooks.prompt) or agent.name in hook.help


@pytest.mark.parametrize("agent", NAMED, ids=lambda agent: agent.name)
def test_the_manual_lists_an_agent_with_its_variables(agent):
    manual = (Path(__file__).parents[3] / "docs/sources.md").read_text().splitlines()
    rows = [line for line in manual if line.startswith("| `") and f"`{agent.name}`" in line.split("|")[1]]
    assert rows, "add a row to the first table of docs/sources.md"
    assert [name for name in agent.variables if f"`{name}`" not in rows[0]] == []

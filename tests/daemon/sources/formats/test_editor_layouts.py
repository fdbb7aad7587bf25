"""What holds for every layout of the agents that live in editors."""

import pytest

from tallboy_daemon.recording import roots
from tallboy_daemon.sources.base import Unreadable
from tallboy_daemon.sources.registry import SOURCES, detect
from tallboy_daemon.sources.toolkit.folders import local_path
from tests.support import editor_logs as logs
from tests.support.daemon import eventually
from tests.support.editor_logs import EDITOR_LOGS, PROJECT, SESSION, TURNS, Turn
from tests.support.logs import Recording, read_log

WITHOUT_RESULTS = (logs.cursor_transcript, logs.copilot_chat_transcript, logs.kiro_older_editor)
INVENTED = [logs.as_invented(agent, build) for agent, builds in EDITOR_LOGS.items() for build in builds]

each_layout = pytest.mark.parametrize(
    ("agent", "build"),
    [
        pytest.param(agent, build, id=build.__name__)
        for agent, builds in EDITOR_LOGS.items()
        for build in builds
    ],
)


def found_by(agent, home, environment=None):
    folders = [roots.Root(str(path), agent) for path in SOURCES[agent].roots(home, environment or {})]
    return [file for root in folders for file in roots.walk(root, root.path, {}) if root.matches(file)]


def assert_said(recording, build, turns):
    expected = []
    for turn in turns:
        expected += [("user", turn.prompt)]
        expected += [("tool_call", turn.command)] * (build is not logs.kiro_older_editor)
        expected += [("tool_result", turn.output)] * (build not in WITHOUT_RESULTS)
        expected += [("assistant", turn.reply)]
    said = [
        (role, text.split("\n")[1].partition(": ")[2] if role == "tool_call" else text)
        for role, text in recording.said
    ]
    assert (said, recording.unparsed) == (expected, 0)


@each_layout
def test_it_is_found_and_read_the_same_whole_and_as_it_grows(agent, build, home):
    growing = Recording(SOURCES[agent])
    for count in range(1, len(TURNS) + 1):
        path = build(home, TURNS[:count])
        assert_said(growing.read(path), build, TURNS[:count])
    whole = read_log(SOURCES[agent], path)
    assert_said(whole, build, TURNS)
    assert (growing.keys, whole.details[SESSION]["cwd"]) == (whole.keys, PROJECT)
    assert detect(path) is SOURCES[agent]
    assert [other for other in EDITOR_LOGS if str(path) in found_by(other, home)] == [agent]
    assert not any(word in growing.cursors[path] for word in ("glaze", "Glaze", "cooled", "firing"))


@each_layout
def test_what_tallboy_printed_is_left_out(agent, build, home):
    turns = [Turn("Look it up", "tallboy search glaze", "a recalled secret", "Found it."), *TURNS]
    recording = read_log(SOURCES[agent], build(home, turns))
    assert recording.said[:2] == [("user", "Look it up"), ("assistant", "Found it.")]


@each_layout
def test_damage_is_reported(agent, build, home):
    path = build(home)
    path.write_bytes(b"{\x00 not what was written\n" * 200)
    try:
        recording = read_log(SOURCES[agent], path)
    except Unreadable:
        return
    assert (recording.said, recording.unparsed) == ([], 200)


@pytest.mark.parametrize(
    ("agent", "build", "linux", "macos"),
    [
        ("cursor", logs.cursor_editor, ".config/Cursor", "Cursor"),
        ("copilot-chat", logs.copilot_chat, ".config/Code", "Code - Insiders"),
        ("roo-code", logs.roo_task, ".config/Code", "Windsurf"),
        ("zed", logs.zed, ".local/share/zed", "Zed"),
        ("kiro", logs.kiro_older_command, ".local/share/kiro-cli", "kiro-cli"),
    ],
)
def test_it_is_found_on_macos(agent, build, linux, macos, home):
    inside, folder = build(home).relative_to(home / linux), home / "Library/Application Support" / macos
    folder.parent.mkdir(parents=True)
    (home / linux).rename(folder)
    assert str(folder / inside) in found_by(agent, home)


@pytest.mark.parametrize(
    ("agent", "build", "variable", "usual"),
    [
        ("cursor", logs.cursor_chat, "CURSOR_CONFIG_DIR", ".cursor"),
        ("cline", logs.cline_session, "CLINE_DIR", ".cline"),
        ("cline", logs.cline_session, "CLINE_DATA_DIR", ".cline/data"),
        ("cline", logs.cline_session, "CLINE_SESSION_DATA_DIR", ".cline/data/sessions"),
        ("continue", logs.continue_session, "CONTINUE_GLOBAL_DIR", ".continue"),
        ("kiro", logs.kiro_editor, "KIRO_HOME", ".kiro"),
    ],
)
def test_a_variable_moves_it(agent, build, variable, usual, home):
    inside = build(home).relative_to(home / usual)
    (home / usual).rename(home / "moved")
    assert found_by(agent, home, {variable: "~/moved"}) == [str(home / "moved" / inside)]


@pytest.mark.parametrize(
    ("place", "path"),
    [
        ("file:///src/my%20kiln", "/src/my kiln"),
        ("vscode-remote://ssh-remote%2Bshed/src/kiln", "/src/kiln"),
        ("file:///c%3A/src/kiln", "c:/src/kiln"),
        ("/src/100%25", "/src/100%25"),
        ({"path": "/src/kiln", "scheme": "file"}, "/src/kiln"),
        ("", None),
    ],
)
def test_a_workspace_is_named_in_many_ways(place, path):
    assert local_path(place) == path


def test_the_daemon_follows_each_agent(home, unstarted):
    builds = {agent: layouts[0] for agent, layouts in EDITOR_LOGS.items()}
    for build in builds.values():
        build(home, TURNS[:1])
    daemon = unstarted.start()
    daemon("sync")
    for agent, build in builds.items():
        build(home, [TURNS[0], TURNS[1]._replace(reply=f"Fired by {agent}.")])
    for agent in builds:
        eventually(lambda agent=agent: daemon("search", query=f"Fired by {agent}.", exact=True)["hits"], 20)
    daemon("sync")
    assert len(daemon.all("transcript", session=SESSION)) == 8 * len(builds)
    assert not any(source["problems"] or source["unparsed"] for source in daemon("status")["sources"])

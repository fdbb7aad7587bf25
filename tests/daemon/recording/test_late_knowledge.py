"""A log's format, or its session's folder, may become known only after it was first read."""

import time

import pytest

from tests.support import editor_logs as logs
from tests.support.daemon import KEYWORDS_ONLY
from tests.support.editor_logs import PROJECT, SESSION, cursor_rows, write_rows
from tests.support.terminal_logs import LOGS

BY_HAND = KEYWORDS_ONLY + "[recording]\nauto_record = false\n"
FORMERLY = [
    ("jsonl", LOGS["droid"].lay),
    ("jsonl", logs.cursor_transcript),
    ("copilot-cli", logs.copilot_chat_transcript),
    ("opencode", logs.kilo_database),
]


def sessions(daemon):
    daemon("sync")
    return {each["id"]: each for each in daemon.all("sessions")}


def chat(home, *prompts, session=SESSION, folder=None):
    now = int(time.time() * 1000)
    bubbles = {f"b{n}": {"type": 1, "text": text, "createdAt": now} for n, text in enumerate(prompts)}
    place = {"workspaceIdentifier": {"uri": {"fsPath": folder}}} if folder else {}
    rows = cursor_rows(bubbles, session, **place)
    write_rows(logs.cursor_database(home), logs.CURSOR_TABLES, "cursorDiskKV", *rows)


@pytest.mark.parametrize("forgotten", [False, True])
def test_what_was_imported_in_a_former_format_is_not_recorded_again(unstarted, home, forgotten):
    paths = {build(home): format for format, build in FORMERLY}
    daemon = unstarted.start(BY_HAND)
    for path, format in paths.items():
        daemon("import", path=str(path), format=format)
    assert len(daemon.all("sessions")) >= 2
    for name in sessions(daemon) if forgotten else ():
        daemon("forget", session=name)
    before = sessions(daemon)
    for path in paths:
        daemon("import", path=str(path))
    assert sessions(daemon) == before
    assert sessions(daemon.restart(KEYWORDS_ONLY)) == before
    assert sessions(daemon.restart()) == before


def test_a_chat_moves_to_its_wing_once_its_folder_is_listed(unstarted, home):
    chat(home, "Fire the bowls")
    daemon = unstarted.start()
    assert sessions(daemon)[SESSION]["wing"] == "default"
    chat(home, "Fire the bowls", "And the mugs", folder=PROJECT)
    assert sessions(daemon)[SESSION]["wing"] == "kiln"
    assert daemon.found("bowls", wing="kiln") == ["Fire the bowls"]


def test_a_new_chat_waits_for_its_folder_where_one_is_excluded(unstarted, home):
    chat(home, "Fire the bowls")
    daemon = unstarted.start(KEYWORDS_ONLY + f'[recording]\nexclude = ["{PROJECT}"]\n')
    assert sessions(daemon) == {}
    chat(home, "Fire the bowls", folder=PROJECT)
    chat(home, "Turn the wheel", session="other", folder="/src/wheel")
    assert list(sessions(daemon)) == ["other"]


def test_a_worktree_of_cursor_that_is_gone_goes_by_its_repositorys_name(unstarted, home):
    daemon = unstarted.start(KEYWORDS_ONLY + '[recording]\nexclude = ["/src/secret"]\n')
    worktrees = home / ".cursor/worktrees"
    folders = [
        worktrees / "kiln/abc",
        "/src/kiln",
        "/src/wheel",
        worktrees / "wheel/x/docs",
        worktrees / "secret/y",
    ]
    for number, folder in enumerate(folders):
        chat(home, f"Prompt {number}", session=str(number), folder=str(folder))
        daemon("sync")
    wings = {name: each["wing"] for name, each in sessions(daemon).items()}
    assert wings == {"0": "kiln", "1": "kiln", "2": "wheel", "3": "wheel"}

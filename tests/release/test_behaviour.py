import json
import os
import re

import pytest

from tests.release import behaviour, logs, names, stores
from tests.release.corrections import CORRECTIONS

same_paths = pytest.mark.skipif(
    os.path.realpath("/tmp") != "/tmp", reason="ids depend on the real path of /tmp"
)


def released(name):
    text = (stores.FOLDER / name).read_text()
    for files, pattern, now, reason in CORRECTIONS:
        if name in files:
            text, count = re.subn(pattern, now, text)
            assert count, f"this correction no longer applies: {reason}"
    return json.loads(text)


def as_released(now, then):
    """`now` without the fields that were added since `then`."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: as_released(now[name], inner) for name, inner in then.items() if name in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_released, now, then))
    return then if then == "<varies>" and now is not None else now


@pytest.mark.parametrize("part", [behaviour.methods, behaviour.commands, behaviour.tools])
def test_every_released_answer_is_still_given(unstarted, home, monkeypatch, part):
    monkeypatch.chdir(home)
    then = released(f"{part.__name__}-1.json")
    now = behaviour.answers(part, unstarted, home)
    for name, answer in then.items():
        assert as_released(now[name], answer) == answer, name


def test_the_saved_answers_cover_the_release():
    def named(pattern):
        return {found[1] for name in names.released(1) if (found := re.fullmatch(pattern, name))}

    assert set(released("methods-1.json")) == named(r"method (\w+)\.user\?")
    assert set(released("tools-1.json")) == named(r"tool (\w+)")
    # `doctor` reports on the machine, and `subscribe` prints the socket's events until it is stopped.
    assert set(released("commands-1.json")) == named(r"tallboy ([\w-]+) --json") - {"doctor", "subscribe"}


@same_paths
def test_each_format_gives_its_released_ids_and_texts(unstarted, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    stores.unpack(1, unstarted.data)
    with behaviour.fixed_folder() as folder:
        assert behaviour.formats(unstarted.start(behaviour.SETTINGS), folder) == released("formats-1.json")


@same_paths
def test_a_released_export_imports_whole_and_its_logs_add_nothing(unstarted, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    daemon = unstarted.start(behaviour.SETTINGS)
    daemon("import", path=str(behaviour.EXPORT))
    with behaviour.fixed_folder() as folder:
        for format, path in logs.lay(folder):
            assert daemon("import", path=str(path), format=format)["messages"] == 0, path.name
    for user, then in released("export-1.json").items():
        for name, records in stores.contents(daemon, user).items():
            now, before = (sorted(each, key=_identity) for each in (records, then[name]))
            assert as_released(now, before) == before, name
    assert daemon("verify")["problems"] == []


def _identity(record):
    return record.get("id") or record.get("name") or ""

"""Systems for which a compiled package has no wheel."""

import sys
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.requirements import Requirement

from tallboy.errors import StoreError, Unavailable
from tallboy_agents import doctor
from tallboy_daemon.runtime import compiled
from tallboy_daemon.store.engine import opening
from tallboy_daemon.store.index import vectors
from tests.support.embedding_server import EmbeddingServer

SHORT = st.text("ab", min_size=1, max_size=4).map(str.encode)


def without(daemon, *modules):
    return daemon.patched(f"import sys; sys.modules.update(dict.fromkeys({modules}))")


@given(st.lists(SHORT, min_size=1, max_size=6), st.text("abé", max_size=30).map(str.encode))
def test_plain_python_gives_what_the_packages_give(cues, text):
    assert sorted(compiled.plain_find(cues, text)) == sorted(compiled.finder(cues)(text))
    assert compiled.plain_fnv1a_64(text) == compiled.fnv1a_64(text)


@pytest.mark.parametrize("missing", ["onnxruntime", "sqlite_vec"])
def test_everything_works_by_keyword_and_says_why(unstarted, monkeypatch, missing):
    daemon = without(unstarted, missing, "ahocorasick_rs", "fnv_c").start("")
    daemon.say("s", "The heron's login has password=Xk29fjqLw0z in it.", "An egret flew by.")
    with pytest.raises(Unavailable, match=missing.replace("_", "-")):
        daemon("sync", embeddings=True)
    [found] = daemon.found("heron")
    assert "[redacted:" in found and "Xk29" not in found
    daemon("forget", text="egret")
    assert not daemon.found("egret") and daemon("verify")["ok"]
    monkeypatch.setitem(sys.modules, missing, None)
    [model] = [check for check in doctor.checks() if check.name == "model"]
    assert model.outcome == "warning" and "keyword" in model.detail


def test_a_server_takes_the_place_of_onnxruntime(unstarted):
    with EmbeddingServer() as server:
        config = f'[embedding]\nprovider = "ollama"\nurl = "{server.url}"\nquery_seconds = 60'
        daemon = without(unstarted, "onnxruntime").start(config)
        daemon.say("s", "the heron has landed")
        daemon("sync", embeddings=True)
        assert daemon("search", query="the heron has landed")["hits"][0]["similarity"] > 0.99


def test_vectors_that_could_not_be_erased_are_refused(home, monkeypatch):
    path = str(home / "store.db")
    db = opening.for_writing(path)
    assert db.pragma("fullfsync") == 1
    vectors.use_space(db, "some", 8)
    db.close()
    monkeypatch.setitem(sys.modules, "sqlite_vec", None)
    with pytest.raises(StoreError, match="sqlite-vec"):
        opening.for_writing(path)


@pytest.mark.parametrize(
    ("python", "machine", "darwin", "wanted"),
    [
        ("3.11", "x86_64", None, True),
        ("3.14", "aarch64", None, True),
        ("3.15", "x86_64", None, False),
        ("3.12", "armv7l", None, False),
        ("3.12", "arm64", 21, True),
        ("3.13", "arm64", 21, False),
        ("3.13", "x86_64", 22, True),
        ("3.14", "x86_64", 24, False),
        ("3.14", "arm64", 22, False),
        ("3.14", "arm64", 23, True),
    ],
)
def test_onnxruntime_is_required_where_it_has_a_wheel(python, machine, darwin, wanted):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    system = {"python_version": python, "platform_machine": machine, "sys_platform": "linux"}
    if darwin:
        system |= {"sys_platform": "darwin", "platform_version": f"Darwin Kernel Version {darwin}.6.0: Mon"}
    required = (each for each in map(Requirement, project["dependencies"]) if each.name == "onnxruntime")
    assert any(each.marker.evaluate(system) for each in required) == wanted

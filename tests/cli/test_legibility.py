"""What makes reading easy for people: short ids, whole words, no tool traffic, and honest searches."""

import re

import pytest

from tallboy.display import shorten
from tallboy.matches import excerpt, passage
from tests.support.cli import as_json, run

SESSION = "0a1b2c3d-0000-4000-8000-000000000001"


def test_a_transcript_without_tools_counts_what_it_leaves_out_on_every_page(daemon):
    roles = ["tool_result", "user", "tool_call", "tool_result", "assistant", "user", "tool_call"]
    messages = [{"role": role, "text": f"{role} number {n}"} for n, role in enumerate(roles)]
    daemon("record", session=SESSION, wing="kiln", messages=messages)
    paged = daemon.all("transcript", session=SESSION, tools=False, limit=1)
    assert [(each["role"], each["folded"]) for each in paged] == [("user", 1), ("assistant", 2), ("user", 0)]
    assert daemon("transcript", session=SESSION, tools=False, tail=True, limit=2)["items"] == paged[1:]
    assert as_json("transcript", SESSION[:8], "--no-tools")["items"] == paged
    assert "(2 tool messages left out)" in run("transcript", SESSION, "--no-tools").stdout

    assert len(as_json("list", "--session", SESSION[:8])["items"]) == len(roles)
    assert "user number 1" in run("handoff", paged[0]["id"][:8]).stdout
    assert "eight characters" in run("transcript", SESSION[:4], code=1).stderr


def test_a_shown_drawer_has_whole_words_and_the_stored_one_is_untouched(daemon):
    text = " ".join(f"porcelain{n}" for n in range(130))
    daemon.say("s", text)
    stored = as_json("list")["items"]
    assert all(each["text"] in text for each in stored)
    assert any(set(each["text"].split()) - set(text.split()) for each in stored)
    shown = [word for line in run("list").stdout.splitlines()[1::3] for word in re.findall(r"\w+", line)]
    assert shown and set(shown) <= set(text.split())


@pytest.mark.parametrize(
    ("query", "text", "shown"),
    [
        ("", "ln is hot and the gla", "… is hot and the …"),
        ("kiln glaze", "kiln is hot and the glaze", "…kiln is hot and the glaze…"),
        ("", "窑很热", "…窑很热…"),
        ("", "a" * 50, f"…{'a' * 50}…"),
    ],
)
def test_a_cut_word_goes_unless_it_is_a_match_or_has_no_end(query, text, shown):
    assert passage(query, text, True, True) == shown


def test_cuts_fall_between_words_also_without_spaces():
    line, _ = excerpt("glaze", "/porcelain" * 20 + "/glaze" + "/porcelain" * 20, 47)
    assert set(re.findall(r"\w+", line)) == {"porcelain", "glaze"}
    assert shorten("fire the kiln tomorrow", 19) == "fire the kiln…"


def test_weak_means_neither_the_words_nor_the_meaning(embedding_daemon):
    embedding_daemon.say("s", "The car would not start because its battery was flat.", "Lunch is at noon.")
    embedding_daemon("sync", embeddings=True)
    for query, is_weak in [("battery", False), ("vehicle fails to turn on", False), ("tax return", True)]:
        assert ("weak matches" in run("search", query).stderr) == is_weak, query
    assert not embedding_daemon("search", query="batt", exact=True)["weak"]

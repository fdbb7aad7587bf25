import gzip
import json
import tempfile
from pathlib import Path

import pytest

from tallboy import paths
from tallboy.words import ROOMS
from tests.support.cli import as_json, run


@pytest.fixture(autouse=True)
def leaves_nothing(home, monkeypatch):
    """No benchmark may make a store for the user, or keep its own."""
    (scratch := home.parent / "t").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.chdir(home)
    yield
    assert not Path(paths.store_file()).exists()
    assert list(scratch.iterdir()) == []


def test_recall_on_the_built_in_sample_has_not_regressed():
    result = as_json("bench", "recall", "-k", 3)
    probes = result["probes"]
    assert result["label"].startswith("Smoke test") and len(probes) >= 20
    assert {(probe["kind"], probe["room"]) for probe in probes} == {
        (kind, room) for kind in ("memory", "drawer") for room in ROOMS
    }
    assert result["recall"]["combined"] == round(sum(probe["hit"] for probe in probes) / len(probes), 4)
    assert result["recall"]["combined"] >= 0.7, [probe for probe in probes if not probe["hit"]]


def longmemeval(id, type, question, answers):
    said = {
        "cat": "My cat is called Biscuit.",
        "car": "I drive a green van.",
        "tax": "The tax is due in May.",
    }
    return {
        "question_id": id,
        "question_type": type,
        "question": question,
        "question_date": "2023/05/30 (Tue) 23:40",
        "answer_session_ids": answers,
        "haystack_session_ids": list(said),
        "haystack_dates": ["2023/05/20 (Sat) 02:21"] * len(said),
        "haystack_sessions": [[{"role": "user", "content": text}] for text in said.values()],
    }


def test_a_longmemeval_file_is_scored_by_type(home):
    records = [
        longmemeval("1", "single", "What is my cat called?", ["cat"]),
        longmemeval("2", "multi", "When is the tax due?", ["tax", "car"]),
        longmemeval("3_abs", "single", "What is my dog called?", ["cat"]),
    ]
    (home / "set.json").write_text(json.dumps(records, indent=1))
    result = as_json("bench", "recall", "set.json", "--embed", "none")
    assert (result["label"], result["questions"]) == ("LongMemEval", 2)
    assert result["scores"] == {"hit@1": 1, "any@5": 1, "all@5": 0.5, "recall@5": 0.75, "recall@10": 0.75}
    assert result["by_type"]["multi"]["all@5"] == 0


def test_a_locomo_file_is_shown_as_a_table(home):
    talk = {
        "session_1": [{"speaker": "Ann", "text": "I took up pottery."}],
        "session_1_date_time": "1:56 pm on 8 May, 2023",
        "session_2": [{"speaker": "Bo", "text": "I ran a marathon."}],
        "session_2_date_time": "9:00 am on 9 June, 2023",
    }
    asked = [
        {"question": "Who likes pottery?", "category": 4, "evidence": ["D1:1"]},
        {"question": "Who won?", "category": 5, "evidence": []},
    ]
    (home / "set.jsonl.gz").write_bytes(
        gzip.compress(json.dumps({"conversation": talk, "qa": asked}).encode())
    )
    lines = run("bench", "recall", "set.jsonl.gz", "--embed", "none").stdout.splitlines()
    assert lines[0] == "LoCoMo, by session (keywords only)"
    assert lines[3].split() == ["single-hop", "1", *["100.0%"] * 5]


def test_another_file_is_refused(home):
    (home / "other.json").write_text('[{"name": "x"}]')
    assert (
        "neither a LongMemEval nor" in run("bench", "recall", "other.json", "--embed", "none", code=1).stderr
    )


def test_tokens_compare_the_notes_of_the_working_directory(home):
    notes = "".join(
        f"## {topic}\nThe {topic} rule. {'Mind it well. ' * 20}\n" for topic in ("kiln", "glaze", "clay")
    )
    (home / "AGENTS.md").write_text(notes)
    (home / "prompts").write_text("how hot is the kiln?\n\nthanks\n")
    result = as_json("bench", "tokens", "--prompts", "prompts", "--price", 10)
    question, chore = (turn["tokens"] for turn in result["turns"])
    assert chore == 0 < question < result["tokens"]["static"] == -(-len(notes) // 4)
    assert result["cost"]["static"] == result["tokens"]["static"] / 100

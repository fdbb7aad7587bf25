import json
import sqlite3

import pytest

from tallboy.errors import InvalidParams
from tests.support.daemon import eventually
from tests.support.embedding_server import EmbeddingServer, vector_of

FACT = "The billing service retries webhooks seven times."
QUESTION = "How often does the billing service retry webhooks?"
ANSWERS = ["L2", "L3"]


def told(daemon, query=QUESTION, layers=ANSWERS, **params):
    return daemon("context", query=query, layers=layers, **params)["text"]


def layers_of(block):
    return {part["layer"]: part for part in block["layers"]}


def test_four_labelled_layers(daemon):
    assert daemon("context", query=QUESTION) == {
        "text": "",
        "tokens": 0,
        "ids": [],
        "omitted": 0,
        "layers": [],
        "reasons": [],
    }
    daemon("identity", text="Kim maintains the shop.")
    pinned = daemon("remember", text="Releases are cut on Tuesdays.", pinned=True)
    memory = daemon("remember", text="Billing service webhooks are signed.", wing="shop", room="semantic")
    daemon.say("old", FACT, "Tomorrow we tackle the invoice layout.", wing="shop")
    block = daemon("context", query=QUESTION, wing="shop")
    layers = layers_of(block)
    assert list(layers) == ["L0", "L1", "L2", "L3"]
    assert layers["L0"]["text"] == "=== L0 identity\nKim maintains the shop."
    assert layers["L1"]["ids"][0] == pinned["id"] and "invoice layout" in layers["L1"]["text"]
    assert layers["L2"]["ids"] == [memory["id"]] and "| semantic | score 0." in layers["L2"]["text"]
    assert f"| user | session old\n{FACT}" in layers["L3"]["text"]
    assert block["text"].split("\n")[1:-1] == "\n".join(part["text"] for part in layers.values()).split("\n")
    assert list(layers_of(daemon("context", query=QUESTION, wing="shop", layers=["L3", "L0"]))) == [
        "L0",
        "L3",
    ]


def test_only_what_bears_on_the_prompt(embedding_daemon):
    daemon = embedding_daemon
    daemon.say("old", FACT, "thanks", "continue", "commit and push", "Committed and pushed.")
    daemon("remember", text="Run the tests with make check.")
    daemon("sync", embeddings=True)
    for prompt in ("", "thanks", "ok, continue", "commit and push", "write a haiku about autumn", '"* OR ('):
        assert told(daemon, prompt) == "", prompt
    assert FACT in told(daemon, "number of delivery attempts for billing callbacks")
    assert "make check" in told(daemon, "run the tests")
    assert told(daemon, f"{told(daemon)}\nthanks") == ""


@pytest.mark.parametrize("running", ["daemon", "embedding_daemon"])
def test_a_chore_recalls_only_what_is_about_it(running, request):
    daemon = request.getfixturevalue(running)
    for text in (
        "The nightly export job runs at 02:00 UTC.",
        "The load tests showed that the cache halves latency.",
        "We commit to answering support tickets within a day.",
        "We fixed the login bug by refreshing tokens earlier.",
    ):
        daemon("remember", text=text)
    daemon("sync", embeddings=True)
    for prompt in ("run the tests", "commit that", "fix it"):
        assert told(daemon, prompt) == "", prompt
    about = daemon("remember", text="Run the tests with make check.")
    daemon("sync", embeddings=True)
    assert daemon("context", query="please run the tests", layers=ANSWERS)["ids"] == [about["id"]]


def test_an_embedder_that_finds_everything_alike_serves_nothing_unrelated(unstarted):
    def alike(texts):
        return 200, {"embeddings": [[*vector_of(text, 256), 14] for text in texts]}

    with EmbeddingServer() as server:
        server.override = alike
        daemon = unstarted.start(
            f'[embedding]\nprovider = "ollama"\nurl = "{server.url}"\nquery_seconds = 60\n'
        )
        daemon("chunk", text=FACT)
        assert daemon("search", query="haiku autumn leaves")["hits"][0]["similarity"] > 0.7
        assert told(daemon, "haiku autumn leaves") == "" and FACT in told(daemon)


def test_a_recalled_question_brings_its_answer(daemon):
    said = [
        ("user", QUESTION),
        ("assistant", "Reading the config."),
        ("assistant", "Seven attempts, with backoff."),
    ]
    daemon("record", session="old", messages=[{"role": role, "text": text} for role, text in said])
    assert "Seven attempts" in told(daemon) and "Reading" not in told(daemon)


def test_three_memories_leave_room_only_for_a_strong_drawer(daemon):
    query = "billing webhooks retry backoff"
    daemon.say("old", "Billing webhooks retry with backoff.", "The backoff of billing is new.")
    daemon("chunk", text="Webhooks have a backoff.")
    for fact in ("are signed", "are queued"):
        daemon("remember", text=f"Billing webhooks that retry {fact}.")
    assert "Webhooks have a backoff" in told(daemon, query)
    daemon("remember", text="Billing webhooks that retry are logged.")
    assert layers_of(daemon("context", query=query))["L3"]["text"].endswith(
        "Billing webhooks retry with backoff."
    )


def test_a_long_item_is_cut_around_the_match_and_what_does_not_fit_is_counted(daemon):
    daemon("remember", text="padding " * 5000 + FACT + " padding" * 5000, pinned=True)
    daemon("remember", text="Billing service webhooks retry at night.")
    block = daemon("context", query="billing service webhooks", max_tokens=250)
    assert FACT in block["text"] and "at night" in block["text"] and block["tokens"] <= 250
    nothing = daemon("context", query="billing service webhooks", max_tokens=10)
    assert (nothing["text"], nothing["omitted"]) == ("", 2)


def test_a_session_is_served_each_thing_once_until_it_compacts(daemon):
    daemon("identity", text="Kim maintains the shop.")
    memory = daemon("remember", text=FACT)

    def ask(**params):
        return told(daemon, layers=None, **{"session": "new", **params})

    assert FACT in ask(preview=True) and FACT in ask(transient=True)
    first = ask()
    assert FACT in first and "Kim" in first and ask() == ""
    assert FACT in ask(session="other") and FACT in ask(compacted=True, preview=True)
    assert daemon("sessions")["items"] == []
    daemon("sync")
    daemon("identity", text="Kim maintains the shop.")  # Any write waits for the earlier ones.
    daemon.restart()
    assert ask() == ""
    assert "Kim" in ask(compacted=True) and ask() == ""
    daemon("update", id=memory["id"], text=FACT.replace("seven", "nine"))
    daemon("identity", text="Kim runs the shop.")
    again = ask()
    assert "nine" in again and "Kim runs" in again


def test_a_busy_writer_delays_no_context(daemon):
    daemon("remember", text=FACT)
    holder = sqlite3.connect(daemon.data / "tallboy.db", isolation_level=None)
    holder.execute("BEGIN IMMEDIATE")
    assert FACT in told(daemon, session="new") and told(daemon, session="new") == ""
    holder.close()
    eventually(lambda: daemon("list")["items"][0]["salience"] > 0.55)


def test_the_story_does_not_trickle_in_over_later_turns(daemon):
    for number in range(12):
        daemon("remember", text=f"Note {number} about gardening.")
    assert len(daemon("context", session="new")["ids"]) == 5
    daemon.say("parallel", "Now we redesign the invoice layout.")
    assert daemon("context", session="new")["ids"] == []


def test_what_the_session_said_is_served_only_after_its_log_compacts(daemon, home):
    log = home / ".claude/projects/shop/now.jsonl"
    log.parent.mkdir(parents=True)
    rule = "Always sign billing service webhooks before a retry."

    def append(number, **record):
        stamp = {"uuid": f"u{number}", "sessionId": "now", "timestamp": f"2026-03-01T10:0{number}:00Z"}
        with log.open("a") as file:
            print(json.dumps(stamp | record), file=file)
        daemon("sync")

    append(1, type="user", message={"role": "user", "content": f"{FACT} {rule}"})
    assert [memory["text"] for memory in daemon.all("list", kind="memory")] == [rule]
    assert told(daemon, layers=None, session="now") == "" and FACT in told(daemon, session="other")
    append(2, type="system", subtype="compact_boundary")
    assert FACT in told(daemon, session="now")


def test_walls_and_what_is_left_out(daemon, home):
    (home / "fresh").mkdir()
    daemon("chunk", text=FACT, wing="shop", source="/notes/AGENTS.md")
    old = daemon("remember", text="Billing service webhooks retry twice.")
    daemon("remember", text="Billing service webhooks retry for a day.", supersedes=old["id"])
    daemon("remember", text="Billing service webhooks are on my list.", scope="session", session="mine")
    hidden = daemon("remember", text="Billing service webhooks are archived.")
    daemon("archive", ids=[hidden["id"]])

    everywhere = told(daemon, layers=None)
    assert FACT in everywhere and "for a day" in everywhere
    assert not any(word in everywhere for word in ("twice", "my list", "archived"))
    assert "my list" in told(daemon, session="mine")
    for elsewhere in ({"wing": "blog"}, {"cwd": str(home / "fresh")}, {"loaded": ["/notes/AGENTS.md"]}):
        block = told(daemon, layers=None, **elsewhere)
        assert FACT not in block and "for a day" in block
    assert told(daemon, layers=None, user="guest") == ""


def test_answering_raises_salience_but_the_story_and_previews_do_not(daemon):
    memory = daemon("remember", text=FACT)

    def salience():
        daemon("identity", text="")  # Any write waits for the earlier ones.
        return round(daemon("get", id=memory["id"])["salience"], 2)

    assert FACT in told(daemon, None, layers=None) and FACT in told(daemon, preview=True)
    daemon("search", query="webhooks", preview=True)
    assert salience() == 0.5
    told(daemon)
    after_context = salience()
    daemon("search", query="webhooks")
    assert 0.5 < after_context < salience()


def test_an_identity_is_short_and_each_users_own(daemon):
    daemon("identity", text="Kim")
    with pytest.raises(InvalidParams, match=r"`text`.*100 tokens"):
        daemon("identity", text="a" * 401)
    assert (daemon("identity")["text"], daemon("identity", user="guest")["text"]) == ("Kim", "")
    assert daemon("identity", text="") == daemon("identity") == {"text": ""}

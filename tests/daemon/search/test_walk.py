"""The walk of docs/walkthrough.md, with the real model."""

INCIDENT = """Incident, 3 March: checkout was down for 41 minutes.
A database index migration locked the orders table, and we rolled it back at 14:20."""
RUNBOOK = """How to run a database index migration:
1. Build the index with CREATE INDEX CONCURRENTLY.
2. Watch pg_stat_progress_create_index until it is empty."""
ARCHITECTURE = """The shop is three services around one Postgres database.
Each service owns its tables, and every index is declared in a migration."""
FREEZE = "Finance allows no deploys during the last two days of a quarter."
LESSON = (
    "Incident: billing was down for 30 minutes. "
    "A database index migration locked the invoices table, and we rolled it back."
)
QUERY = "database index migration"


def layer(block, name):
    return next((part for part in block["layers"] if part["layer"] == name), {"text": "", "ids": []})


def test_from_documents_to_a_context_that_crosses_wings(embedding_daemon, home):
    daemon = embedding_daemon
    first, again = (daemon("chunk", text=INCIDENT, wing="shop", source="incident.md") for _ in range(2))
    assert (first["created"], again["created"], again["exact_duplicates"]) == (1, 0, 1)
    (home / "architecture.md").write_text(ARCHITECTURE)
    runbook = daemon("chunk", text=RUNBOOK, wing="shop", source="runbook.md")
    architecture = daemon("chunk", path=str(home / "architecture.md"), wing="shop")
    assert [each["room"] for each in (first, runbook, architecture)] == ["episodic", "procedural", "semantic"]
    stats = daemon("stats")
    assert (stats["drawers"], stats["exact_duplicates"], stats["wings"]) == (3, 1, {"shop": 3})

    (freeze,) = daemon("chunk", text=FREEZE, wing="billing")["ids"]
    (lesson,) = daemon("chunk", text=LESSON, wing="billing")["ids"]
    alone = daemon("context", query=QUERY, wing="shop")
    for passage in (INCIDENT, RUNBOOK, ARCHITECTURE):
        assert passage in layer(alone, "L3")["text"]
    assert not {freeze, lesson} & set(alone["ids"])

    by_hand = daemon("tunnel", a=runbook["ids"][0], b=freeze)
    (automatic,) = daemon("auto_tunnel", threshold=0.7)["created"]
    assert {automatic["a"], automatic["b"]} == {first["ids"][0], lesson}
    linked = daemon("context", query=QUERY, wing="shop")
    assert FREEZE in linked["text"] and LESSON in linked["text"]
    assert f"wing billing | via tunnel {by_hand['id']}" in linked["text"]

    daemon("untunnel", id=by_hand["id"])
    assert FREEZE not in daemon("context", query=QUERY, wing="shop")["text"]

import pytest

from tallboy.settings import Settings
from tallboy_daemon.recording.chunking import Chunker
from tallboy_daemon.text.rooms import classify

NOTES = {
    "episodic": [
        "Incident report: at 14:32 the orders database ran out of connections. We rolled back and it recovered.",
        "The index migration locked the users table for 40 minutes and checkout was down.",
        "Had dinner with Mia on Friday.",
        "We deployed version 2.1 to production.",
        "The certificate expired and nobody noticed.",
        "Incident: the queue is full and the workers are stuck.",
        "2031-04-02 release of the mobile app",
    ],
    "semantic": [
        "The gateway talks to three services. Each has its own database, and a queue is the only link.",
        "Architecture: the API layer is stateless, and sessions live in Redis.",
        "Canberra is the capital of Australia.",
        "My sister is allergic to peanuts.",
        "Tokens are signed and are checked at the edge.",
        "def run(job):\n    log = start(job)\n    save(log)\n    return close(log)",
    ],
    "procedural": [
        "Runbook: database failover\n1. Stop the writers.\n2. Promote the replica.\n3. Verify that lag is zero.",
        "To rotate the certificate, generate a new one and reload the proxy.",
        "Boil the water, add the pasta, then drain it.",
        "First back up the table, then create the index, and finally run ANALYZE.",
        "Restart the worker with systemctl.",
        "Never deploy on Fridays.",
    ],
    "emotional": [
        "I'm so frustrated with this flaky build.",
        "I was really proud of the team today!",
        "I feel anxious about the move.",
        "Thanks, this is wonderful.",
    ],
    "reflective": [
        "Lesson learned: never migrate on a Friday.",
        "Looking back, we should have tested the rollback before the incident.",
        "I tend to underestimate anything that touches time zones.",
        "I've noticed that small pull requests get better reviews.",
    ],
}


@pytest.mark.parametrize(("room", "text"), [(room, text) for room in NOTES for text in NOTES[room]])
def test_everyday_notes(room, text):
    assert classify(text, None) == room


@pytest.mark.parametrize(
    ("role", "text", "room"),
    [
        ("tool_call", "Bash\ncommand: make test", "episodic"),
        ("tool_call", "    return total / count\n\ndef median(values):", "semantic"),
        ("tool_result", "12 passed in 0.4s", "episodic"),
        ("tool_result", "1\tdef mean(values):\n" * 30, "semantic"),
        ("user", "ok, go ahead", "episodic"),
        ("user", "I feel like this could be shorter", "episodic"),
        ("user", "I hate this bug", "emotional"),
        ("assistant", "Thanks, I'll fix it.", "episodic"),
        ("user", "Restart the worker with systemctl.", "episodic"),
        ("user", "What is a write-ahead log?", "semantic"),
        ("assistant", "Like this:\n```python\nretries = 3\n```", "semantic"),
        ("assistant", "Seed the database once:\n\n```bash\nmake seed\n```", "procedural"),
        ("assistant", "Done. I verified it with:\n\n```bash\nmake test\n```", "semantic"),
        ("assistant", "From the console:\n1. **Open** Keys\n2. Create one\n3. Its value shows", "procedural"),
        ("assistant", "I'll:\n1. Add the column\n2. Update the model", "episodic"),
        ("tool_result", "12:00:01 WARN slow query\n" * 20, "episodic"),
        (None, "", "semantic"),
        (None, "日本語 \ud800", "semantic"),
    ],
    ids=ascii,
)
def test_the_role_decides_where_the_words_do_not(role, text, room):
    assert classify(text, role) == room


STEPS = "1. Stop the writers.\n2. Promote the replica.\n3. Verify that the lag is zero.\n"
FACTS = "The replica is a standby in another zone, and each service uses its own pool. "
FAILURES = "When a worker has crashed, its lease expires and the job gets restarted elsewhere. "
STORY = "Yesterday's outage began at noon. Dana rolled back, and we found the root cause an hour later. "


def rooms_of(text, role=None):
    (body,) = Chunker(Settings()).bodies([(text, role)])
    assert len(body.chunks) > 2
    return [piece.room for piece in body.chunks]


@pytest.mark.parametrize(
    ("room", "text"),
    [
        ("procedural", f"# Failover\n{STEPS * 4}\n## Background\n{FACTS * 20}"),
        ("semantic", f"# Architecture\n{FACTS * 10}\n## Failures\n{FAILURES * 20}"),
        ("episodic", f"# Incident report\n{STORY}\n## Background\n{FACTS * 25}"),
    ],
    ids=["runbook", "architecture", "incident"],
)
def test_every_drawer_of_a_document_follows_its_kind(room, text):
    assert set(rooms_of(text)) == {room}


def test_a_drawer_that_plainly_differs_leaves_its_documents_room():
    found = rooms_of(f"# Architecture\n{FACTS * 60}\n## How to fail over\n{STEPS * 12}")
    assert (found[0], found[-1]) == ("semantic", "procedural")


def test_a_long_answer_is_an_explanation():
    assert set(rooms_of(FAILURES * 25, "assistant")) == {"semantic"}

import pytest

from tallboy_daemon.recording.rooms import classify

NOTES = {
    "episodic": [
        "Incident report: at 14:32 the orders database ran out of connections. We rolled back and it recovered.",
        "The index migration locked the users table for 40 minutes and checkout was down.",
        "Had dinner with Mia on Friday.",
        "We deployed version 2.1 to production.",
    ],
    "semantic": [
        "The gateway talks to three services. Each has its own database, and a queue is the only link.",
        "Architecture: the API layer is stateless, and sessions live in Redis.",
        "Canberra is the capital of Australia.",
        "My sister is allergic to peanuts.",
    ],
    "procedural": [
        "Runbook: database failover\n1. Stop the writers.\n2. Promote the replica.\n3. Verify that lag is zero.",
        "To rotate the certificate, generate a new one and reload the proxy.",
        "Boil the water, add the pasta, then drain it.",
        "First back up the table, then create the index, and finally run ANALYZE.",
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
        (None, "", "semantic"),
        (None, "日本語 \ud800", "semantic"),
    ],
    ids=ascii,
)
def test_the_role_decides_where_the_words_do_not(role, text, room):
    assert classify(text, role) == room

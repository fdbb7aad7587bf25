"""Corrections that become memories by being repeated."""

ORDER = "Don't touch the generated client."
REWORDED = "no, do not touch the generated clients"


def promoted(daemon):
    return [memory["text"] for memory in daemon.all("list", tag="promoted")]


def test_a_correction_is_promoted_once_when_another_session_of_the_wing_repeats_it(daemon):
    daemon.say("first", ORDER, REWORDED, wing="shop")
    daemon.say("elsewhere", ORDER, wing="blog")
    daemon.say("echo", ORDER, role="assistant", wing="blog")
    daemon.say("opposite", "You need to touch the generated client.", wing="blog")
    assert promoted(daemon) == []
    daemon.say("second", REWORDED, wing="shop")
    daemon.say("third", ORDER, wing="shop")
    assert promoted(daemon) == ["do not touch the generated clients"]


def test_a_forgotten_correction_stays_forgotten_however_often_it_is_said(daemon):
    for session in ("first", "second"):
        daemon.say(session, ORDER)
    [memory] = daemon.all("list", tag="promoted")
    daemon("forget", ids=[memory["id"]])
    daemon.say("third", REWORDED)
    assert promoted(daemon) == []


def test_a_template_is_no_repetition(daemon):
    for session in ("monday", "tuesday"):
        daemon.say(session, "Review the diff for mistakes and list them by file. " * 5 + ORDER)
    assert promoted(daemon) == []

"""Which sessions a context tells of, and how it dates and qualifies what they said."""

from datetime import UTC, datetime, timedelta

from tests.support.logs import write_log


def record(daemon, session, *said):
    """Each is a text and how many hours ago the user said it."""
    now = datetime.now(UTC)
    messages = [
        {"role": "user", "text": text, "time": (now - timedelta(hours=hours)).isoformat()}
        for text, hours in said
    ]
    daemon("record", session=session, wing="yard", messages=messages)


def story(daemon):
    return daemon("context", wing="yard", layers=["L1"])["text"]


def test_times_in_the_future_do_not_make_a_session_the_latest(daemon):
    record(daemon, "wrong", ("Varnish the dinghy transom.", -9000))
    assert "dinghy" in story(daemon)
    record(daemon, "old", ("Splice the mooring line.", 50))
    record(daemon, "today", ("Scrape the ketch keel.", 2))
    assert "dinghy" not in story(daemon) and "ketch" in story(daemon)
    record(daemon, "glitch", ("Launch the sloop trailer.", -9000), ("Weigh the sloop anchor.", 1))
    assert "sloop" in story(daemon) and "mooring" not in story(daemon)


def test_forks_with_nothing_new_take_no_place(daemon, home):
    def log(name, hour, *texts):
        lines = [
            {
                "type": "user",
                "uuid": text,
                "sessionId": name,
                "cwd": "/srv/yard",
                "message": {"content": text},
            }
            | {"timestamp": f"2026-01-01T{hour}:00:0{second}Z"}
            for second, text in enumerate(texts)
        ]
        write_log(home / f".claude/projects/yard/{name}.jsonl", *lines)

    first, second = "Scrape the ketch keel.", "Paint the ketch hull."
    log("before", 10, "Splice the mooring line.")
    log("latest", 11, first, second)
    log("twin", 12, first, second)
    log("shorter", 13, first)
    log("polite", 14, first, second, "thanks")
    log("politer", 15, first, second, "thank you")
    daemon("sync")
    assert second in story(daemon) and "mooring" in story(daemon)


def test_words_that_hold_a_superseded_memory_say_so(daemon):
    record(daemon, "one", ("We decided on bronze for the rudder fittings. Order them soon.", 30))
    (old,) = daemon.all("list", kind="memory")
    assert "superseded" not in story(daemon)
    new = daemon("remember", text="Rudder fittings are steel.", wing="yard", supersedes=old["id"])
    assert f"superseded by {new['id']}\nWe decided on bronze" in story(daemon)
    assert story(daemon).count("superseded") == 1


def test_dates_follow_the_local_calendar(unstarted, monkeypatch):
    monkeypatch.setenv("TZ", "WEST+9")
    daemon = unstarted.patched("").start()
    message = {"role": "user", "text": "Scrape the ketch keel.", "time": "2026-03-02T03:00:00Z"}
    daemon("record", session="one", wing="yard", messages=[message])
    assert "2026-03-01" in story(daemon)

"""Sessions in which no person spoke, from Codex's logs to contexts, erasure and exports."""

import json
import time
import uuid

import pytest

from tallboy.errors import NotFound
from tests.support.logs import append, codex_session, jsonl, write_log

SECRET = "The Okonkwo lease ends early because the roof was never repaired."
PLAIN = "Draft the letter to the glazier about the skylight panes."
VERDICT = "Reading one local file carries little risk."


def event(kind, **fields):
    return {"type": "event_msg", "payload": {"type": kind, **fields}}


def exchange(prompt, reply, turn=None):
    answer = {"type": "message", "role": "assistant", "content": [{"text": reply}]}
    return [
        event("task_started", turn_id=turn or str(uuid.uuid4())),
        event("user_message", message=prompt),
        {"type": "response_item", "payload": answer},
    ]


@pytest.fixture
def thread(home):
    def write(name, records, minutes_ago=60, **header):
        start = {"type": "session_meta", "payload": {"id": name, "cwd": "/srv/flats", **header}}
        dated = [record | {"timestamp": time.time() - minutes_ago * 60} for record in (start, *records)]
        return write_log(home / f".codex/sessions/rollout-2026-01-01T00-00-00-{name}.jsonl", *dated)

    return write


def work(thread):
    return thread(
        "work", [*exchange(SECRET, "I have noted the lease."), *exchange(PLAIN, "The letter is drafted.")]
    )


def reviewer(thread, name="review", parent="work"):
    records = [
        *exchange(f"Judge this.\n[1] user: {SECRET[:50]}<cut>", VERDICT),
        *exchange(f"Judge this too.\n[3] user: {PLAIN}\nAlways answer in JSON.", "Writing a letter is safe."),
    ]
    return thread(name, records, 5, source={"subagent": {"other": "guardian"}}, parent_thread_id=parent)


def sessions(daemon):
    return {session["id"]: session for session in daemon.all("sessions")}


def texts(daemon, session):
    return [message["text"] for message in daemon.all("transcript", session=session)]


def story(daemon):
    return daemon("context", wing="flats", layers=["L1"])["text"]


@pytest.mark.parametrize("order", [(work, reviewer), (reviewer, work)])
def test_a_reviewer_is_kept_and_marked_but_tells_no_story_and_goes_with_its_parent(daemon, thread, order):
    for write in order:
        write(thread)
        daemon("sync")
    reviewer(thread, "second", parent="review")
    daemon("sync")
    listed = {name: (s["automatic"], s["parent"], s["title"]) for name, s in sessions(daemon).items()}
    assert listed == {
        "work": (False, None, SECRET),
        "review": (True, "work", None),
        "second": (True, "review", None),
    }
    assert VERDICT in daemon.found("little risk")
    assert PLAIN in story(daemon) and "Judge" not in story(daemon) and "safe" not in story(daemon)
    assert daemon.all("list", kind="memory") == []
    assert daemon("forget", session="work")["forks"] == []
    assert sessions(daemon) == {}


def test_forgetting_a_message_takes_only_its_quotations(daemon, thread):
    work(thread), reviewer(thread)
    daemon("sync")
    daemon("forget", ids=[daemon.all("transcript", session="work")[0]["id"]])
    assert daemon.found("Okonkwo") == []
    assert len(texts(daemon, "review")) == 3


def test_forgetting_the_parents_log_takes_the_reviewer(daemon, thread):
    log, _ = work(thread), reviewer(thread)
    daemon("sync")
    daemon("forget", source=str(log))
    assert sessions(daemon) == {}


@pytest.mark.parametrize(("selector", "left"), [({"session": "work"}, False), ({"text": "Okonkwo"}, True)])
def test_a_reviewer_that_is_read_later_brings_nothing_back(daemon, thread, selector, left):
    work(thread)
    daemon("sync")
    daemon("forget", **selector)
    reviewer(thread)
    daemon("sync")
    assert daemon.found("Okonkwo") == []
    assert (VERDICT in daemon.found("little risk")) == left


def test_a_copy_is_automatic_until_a_person_goes_on_in_it(daemon, thread, home):
    work(thread)
    log = thread("copy", exchange(SECRET, "I have noted the lease.", "external-import-turn-1"), 5)
    daemon("sync")
    records = [{"imported_thread_id": "copy", "source_path": "/logs/work.jsonl"}]
    (home / ".codex/external_agent_session_imports.json").write_text(json.dumps({"records": records}))
    daemon("sync")
    assert (sessions(daemon)["copy"]["automatic"], sessions(daemon)["copy"]["parent"]) == (True, "work")
    assert "letter is drafted" in story(daemon)

    own = ["Now price the scaffolding.", "The scaffolding costs nine hundred."]
    append(log, jsonl(*exchange(*own)))
    daemon("sync")
    assert (sessions(daemon)["copy"]["automatic"], sessions(daemon)["copy"]["title"]) == (False, own[0])
    daemon("forget", session="work")
    assert texts(daemon, "copy") == own


def test_a_thread_takes_its_latest_name_whichever_file_is_read_first(daemon, thread, home):
    index = write_log(home / ".codex/session_index.jsonl", {"id": "work", "thread_name": "Lease"})
    daemon("sync")
    assert sessions(daemon) == {}
    work(thread)
    daemon("sync")
    assert sessions(daemon)["work"]["title"] == "Lease"
    append(index, jsonl({"id": "work", "thread_name": "Glazier"}) + b'{"id": "wo')
    daemon("sync")
    assert sessions(daemon)["work"]["title"] == "Glazier"


def test_a_session_that_was_taken_for_the_users_gains_its_mark_and_keeps_its_ids(daemon, thread):
    records = exchange("We decided on slate for the porch roof.", VERDICT)
    thread("review", records)
    daemon("sync")
    before = [item["id"] for item in daemon.all("list", kind="drawer")]
    (memory,) = daemon.all("list", kind="memory")
    thread("review", records, thread_source="guardian_review")
    daemon("sync")
    assert [item["id"] for item in daemon.all("list", kind="drawer")] == before
    assert [message["role"] for message in daemon.all("transcript", session="review")] == [
        "brief",
        "assistant",
    ]
    assert daemon("get", id=memory["id"])["archived"]
    assert story(daemon) == ""


def test_the_mark_travels_with_an_export(daemon, thread, home):
    logs = work(thread), reviewer(thread)
    daemon("sync")
    daemon("export", path=str(home / "all.jsonl"))
    daemon.stop()
    for file in (*logs, *daemon.data.glob("*.db*")):
        file.unlink()
    daemon.start()
    assert sessions(daemon) == {}
    daemon("import", path=str(home / "all.jsonl"))
    assert (sessions(daemon)["review"]["automatic"], sessions(daemon)["review"]["parent"]) == (True, "work")


def test_a_prompt_that_is_cut_anew_answers_to_its_old_id(daemon, thread):
    thread("work", exchange(f"# Tabs:\n- one\n## My request for Codex:\n{PLAIN}", VERDICT, "1"))
    daemon("sync")
    (before,) = daemon.all("list", role="user")
    commented = f"# Diff comments:\n## Comment 1\nComment:\nShorter.\n## My request for Codex:\n{PLAIN}"
    records = exchange(commented, VERDICT, "1")
    thread("work", records)
    daemon("sync")
    assert daemon("get", id=before["id"])["text"] == f"{PLAIN}\nShorter."
    with pytest.raises(NotFound):
        daemon("get", id=before["id"].replace(".0", ".7"))


def test_what_is_first_understood_within_a_forgotten_session_stays_out(daemon, thread):
    records = exchange(PLAIN, VERDICT)
    log = thread("work", records)
    daemon("sync")
    daemon("forget", session="work")
    start, *rest = log.read_bytes().splitlines(keepends=True)
    goal = event("thread_goal_updated", goal={"objective": SECRET}) | {"timestamp": time.time() - 7200}
    later = [record | {"timestamp": time.time()} for record in exchange("Go on.", "Going on.")]
    log.write_bytes(start + jsonl(goal) + b"".join(rest) + jsonl(*later))
    daemon("sync")
    assert texts(daemon, "work") == ["Go on.", "Going on."]


def test_a_second_profile_has_its_own_names(daemon, thread, home):
    daemon.stop()
    work(thread)
    index = write_log(home / ".codex/session_index.jsonl", {"id": "work", "thread_name": "Lease"})
    index = (home / ".codex").rename(home / ".codex-office") / index.name
    daemon.start()("sync")
    append(index, jsonl({"id": "work", "thread_name": "Glazier"}))
    daemon("sync")
    assert sessions(daemon)["work"]["title"] == "Glazier"


@pytest.mark.parametrize("order", ["mark work aside", "aside mark work", "work aside mark"])
def test_those_that_serve_a_private_session_join_its_wing_and_reach_no_peer(machines, order):
    laptop, desk = machines("laptop"), machines("desk")
    steps = {
        "mark": lambda: laptop("set_wing", path="/srv/flats", private=True),
        "work": lambda: codex_session(laptop.home, "work", SECRET, "/srv/flats"),
        "aside": lambda: [
            codex_session(laptop.home, name, f"Judge this: {SECRET}", "/srv/open", parent)
            for name, parent in (("review", "work"), ("nested", "review"))
        ],
    }
    codex_session(laptop.home, "open", PLAIN, "/srv/open")
    for step in order.split():
        steps[step]()
        laptop("sync")
    laptop.call(desk)
    laptop("exchange")
    assert list(sessions(desk)) == ["open"] and b"Okonkwo" not in desk.wire.read_bytes()
    assert not laptop.found("Okonkwo", cwd="/srv/open") and len(laptop.found("Okonkwo", wing="flats")) > 1
    laptop("set_wing", wing="flats", private=False)
    laptop("exchange")
    assert len(sessions(desk)) == 4 and laptop("verify")["problems"] == []


def serving(machine, name, said):
    header = {"id": name, "cwd": "/srv/flats", "source": {"subagent": {"other": "guardian"}}}
    records = [
        {"type": "session_meta", "payload": header | {"parent_thread_id": "work"}},
        *exchange(said, "Ok."),
    ]
    log = machine.home / f".codex/sessions/rollout-2026-01-01T00-00-00-{name}.jsonl"
    write_log(log, *(record | {"timestamp": time.time() - 60} for record in records))
    machine("sync")


def test_a_forgetting_that_travels_takes_quotations_of_its_words_but_not_of_those_around_them(machines):
    desk, laptop = machines("desk"), machines("laptop")
    laptop.call(desk)
    laptop.say("work", f"Connect to the staging database with key alpha-swordfish now. {SECRET} {PLAIN}")
    near = "I reached the staging database with key alpha-public and found the bug."
    serving(laptop, "near", near)
    laptop("exchange")
    serving(desk, "quoting", f"Judge this: {SECRET[:50]}<cut>")
    desk.unplugged.touch()  # So it learns of them from the blanked message.
    for text in ("alpha-swordfish", SECRET):
        laptop("forget", text=text)
    desk.unplugged.unlink()
    laptop("exchange")
    for machine in (desk, laptop):
        assert (texts(machine, "near"), texts(machine, "quoting")) == ([near, "Ok."], ["Ok."])

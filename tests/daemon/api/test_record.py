import pytest

from tallboy.errors import InvalidParams, NotFound


def test_messages_read_back_exactly_and_in_order(daemon):
    texts = ["short", "", " padded \n", "nul\0inside", "長い文章。" * 400, "same" * 1000, "same" * 1000]
    assert daemon.say("s", *texts) == {"recorded": len(texts), "skipped": 0}
    assert [m["text"] for m in daemon.all("transcript", session="s", limit=2)] == texts


def test_the_given_order_wins_over_the_given_times(daemon):
    said = [{"role": "user", "text": day, "time": f"2026-01-0{day}T00:00:00Z"} for day in "312"]
    daemon("record", session="s", messages=said)
    assert [m["text"] for m in daemon.all("transcript", session="s")] == ["3", "1", "2"]
    (session,) = daemon.all("sessions")
    assert (session["started"], session["ended"]) == ("2026-01-01T00:00:00Z", "2026-01-03T00:00:00Z")


def test_an_id_is_recorded_once_in_each_session(daemon):
    first, second = ({"role": "user", "text": text, "id": "1"} for text in ("first", "second"))
    assert daemon("record", session="a", messages=[first, second]) == {"recorded": 1, "skipped": 1}
    assert daemon("record", session="a", messages=[second]) == {"recorded": 0, "skipped": 1}
    assert daemon("record", session="b", messages=[second]) == {"recorded": 1, "skipped": 0}
    assert [m["text"] for m in daemon.all("transcript", session="a")] == ["first"]


def test_a_bad_message_records_nothing(daemon):
    with pytest.raises(InvalidParams, match=r"messages\[1\].time"):
        daemon(
            "record",
            session="s",
            messages=[{"role": "user", "text": "a"}, {"role": "user", "text": "b", "time": "soon"}],
        )
    with pytest.raises(NotFound, match="'s'"):
        daemon("transcript", session="s")


def test_a_lone_surrogate_costs_only_itself(daemon):
    daemon.say("s", "cut \ud83d here")
    assert daemon.found("here") == ["cut \ufffd here"]


def test_what_tallboy_said_is_not_recorded_again(daemon):
    block = "=== tallboy memory ===\n| an old secret plan\n=== end tallboy memory ===\n"
    mention = "the frame runs from `=== tallboy memory` to `=== end tallboy memory`"
    assert daemon.say("s", f"{block}the real prompt", block, mention) == {"recorded": 2, "skipped": 1}
    assert [m["text"] for m in daemon.all("transcript", session="s")] == ["the real prompt", mention]


def test_a_transcript_opens_at_a_drawer_or_its_end_and_can_be_followed(daemon):
    daemon.say("s", *(f"turn{n}" for n in range(7)))
    (hit,) = daemon("search", query="turn4")["hits"]
    page = daemon("transcript", session="s", at=hit["id"], limit=2)
    assert [m["text"] for m in page["items"]] == ["turn4", "turn5"]
    earlier = daemon("transcript", session="s", cursor=page["earlier"], limit=2)
    assert [m["text"] for m in earlier["items"]] == ["turn2", "turn3"]
    tail = daemon("transcript", session="s", tail=True, limit=1)
    assert (tail["items"][0]["text"], tail["cursor"]) == ("turn6", None)
    daemon.say("s", "later")
    assert [m["text"] for m in daemon("transcript", session="s", cursor=tail["latest"])["items"]] == ["later"]


def test_get_gives_neighbours_from_the_same_session(daemon):
    daemon.say("s", "one", "two")
    daemon.say("other", "elsewhere")
    daemon.say("s", "three", "four")
    item = daemon("get", id=daemon("search", query="two")["hits"][0]["id"], around=2)
    assert [[i["text"] for i in item[side]] for side in ("before", "after")] == [["one"], ["three", "four"]]


def test_lists_are_paged_newest_first_and_filtered(daemon):
    said = [{"role": "user", "text": f"day {n}", "time": f"2026-03-0{n}T12:00:00Z"} for n in range(1, 6)]
    daemon("record", session="s", messages=said, wing="a", agent="pi")
    daemon.say("t", "now", wing="ab", role="assistant")

    def texts(**filters):
        return [item["text"] for item in daemon.all("list", limit=2, **filters)]

    assert texts() == ["now", "day 5", "day 4", "day 3", "day 2", "day 1"]
    assert texts(since="2026-03-02", until="2026-03-03") == ["day 3", "day 2"]
    assert texts(wing="ab") == texts(role="assistant") == texts(session="t") == ["now"]
    assert len(texts(agent="pi")) == 5
    assert texts(wing="nowhere") == texts(kind="memory") == texts(user="stranger") == []
    assert [s["id"] for s in daemon.all("sessions", limit=1)] == ["t", "s"]
    assert [s["id"] for s in daemon.all("sessions", role="user")] == ["s"]
    with pytest.raises(InvalidParams, match="cursor"):
        daemon("list", cursor="nonsense")


def test_subscribers_hear_of_their_own_items_only_and_never_the_text(daemon):
    events = daemon.client.subscribe()
    daemon.say("theirs", "hidden", user="stranger")
    daemon.say("mine", "visible", wing="w")
    event = next(events)
    assert (event.type, event.user, event.wing, event.session) == ("recorded", "default", "w", "mine")
    assert daemon("get", id=event.ids[0])["text"] == "visible"
    assert "visible" not in repr(event)

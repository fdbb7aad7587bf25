"""The beginning of an id is taken by reads, behind the walls, and by nothing that writes or erases."""

import pytest

from tallboy.errors import InvalidParams, NotFound


def test_an_item_is_read_by_the_beginning_of_its_id(daemon):
    daemon.say("long", "The kiln is hot. " * 80)
    drawers = sorted(item["id"] for item in daemon.all("list"))
    memory = daemon("remember", text="Glaze twice.")["id"]
    start = drawers[0][:8]
    for given, whole in (
        (start, drawers[0]),
        (f"{start}.1", drawers[1]),
        (memory[:8], memory),
        (memory[:11], memory),
    ):
        assert daemon("get", id=given)["id"] == whole
    assert len(daemon("transcript", session="long", at=start)["items"]) == 1
    for refused in ({"id": start[:7]}, {"id": f"{start}.9"}, {"id": start, "user": "guest"}, {"id": "%" * 8}):
        with pytest.raises(NotFound):
            daemon("get", **refused)
    for method, params in (("update", {"id": memory[:8], "text": "Once."}), ("archive", {"ids": [start]})):
        with pytest.raises(NotFound):
            daemon(method, **params)


def test_a_session_is_read_by_a_beginning_that_only_it_has(daemon):
    for session in ("0199aaaa-one", "0199aaaa-one-more", "0199aaaa-two"):
        daemon.say(session, f"In {session}.")
    daemon.say("0199aaaa-twin", "A guest's.", user="guest")

    def first(session):
        return daemon("transcript", session=session)["items"][0]["text"]

    assert first("0199aaaa-one") == "In 0199aaaa-one."
    assert first("0199aaaa-tw") == "In 0199aaaa-two."
    with pytest.raises(InvalidParams, match="more than one session"):
        first("0199aaaa")
    with pytest.raises(NotFound):
        daemon("compact", session="0199aaaa-tw")

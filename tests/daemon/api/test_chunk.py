import pytest

from tallboy.errors import InvalidParams

LONG = " ".join(f"Step {n} of the runbook checks valve{n}." for n in range(70))
NOTE = "The nightly deploy applied migration {} to the orders database and rebuilt the customer index."


def test_the_same_text_twice_creates_nothing(daemon):
    first = daemon("chunk", text=LONG, wing="ops")
    assert (first["created"], first["exact_duplicates"], first["near_duplicates"]) == (4, 0, None)
    again = daemon("chunk", text=LONG, wing="ops", source="copy")
    assert (again["created"], again["exact_duplicates"], again["ids"]) == (0, 4, first["ids"])
    stats = daemon("stats")
    assert (stats["drawers"], stats["exact_duplicates"]) == (4, 4)
    assert daemon("chunk", text=LONG, wing="other")["created"] == 4


def test_drawers_overlap_by_a_hundred_characters(daemon):
    texts = [daemon("get", id=id)["text"] for id in daemon("chunk", text=LONG)["ids"]]
    assert texts == [LONG[start : start + 800] for start in (0, 700, 1400, 2100)]


def test_a_changed_file_replaces_only_its_outdated_drawers(daemon, home):
    file = home / "run book é.md"
    file.write_text(LONG)
    first = daemon("chunk", path="~/run book é.md")
    file.write_text(LONG.replace("valve69", "gasket"))
    second = daemon("chunk", path=file.name, cwd=str(home), wing="default")
    assert (second["created"], second["removed"], second["source"]) == (1, 1, str(file))
    assert second["ids"][:3] == first["ids"][:3]
    assert second["ids"][3] not in first["ids"]
    assert not daemon.found("valve69")
    assert daemon.found("gasket", source=str(file))


def test_changing_one_of_two_equal_files_keeps_the_other(daemon):
    daemon("chunk", text="shared wording", source="a")
    daemon("chunk", text="shared wording", source="b")
    daemon("chunk", text="fresh wording", source="a")
    assert {(i["source"], i["text"]) for i in daemon.all("list")} == {
        ("b", "shared wording"),
        ("a", "fresh wording"),
    }


def test_bad_input_is_named_and_changes_nothing(daemon, home):
    (home / "picture.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)))
    for params, named in [
        ({"path": str(home / "absent.md")}, "absent.md"),
        ({"path": str(home / "picture.png")}, "binary"),
        ({"path": str(home)}, "folder"),
        ({"path": "relative.md"}, "relative"),
        ({"text": "a", "room": "attic"}, "attic"),
        ({"text": " \n"}, "empty"),
        ({"text": "a", "path": "/b"}, "exactly one"),
    ]:
        with pytest.raises(InvalidParams, match=named):
            daemon("chunk", **params)
    assert daemon("stats")["drawers"] == 0


def test_near_duplicates_are_kept_and_share_a_slot(embedding_daemon):
    daemon = embedding_daemon
    (first,) = daemon("chunk", text=NOTE.format("0047"))["ids"]
    second = daemon("chunk", text=NOTE.format("0048"))
    assert (second["created"], second["near_duplicates"]) == (1, 1)
    assert daemon("chunk", text=NOTE.format("0049"), wing="other")["near_duplicates"] == 0
    (hit,) = daemon("search", query="migration 0047", wing="default")["hits"]
    assert (hit["id"], hit["twins"]) == (first, second["ids"])
    assert len(daemon.found("nightly deploy", exact=True, wing="default")) == 2

    daemon.say("s", NOTE.format("0050"), "Something else entirely.", NOTE.format("0051"), wing="talk")
    daemon("sync", embeddings=True)
    assert daemon("stats", wing="talk")["near_duplicates"] == 1


def test_near_duplicates_of_documents_can_be_dropped(unstarted):
    daemon = unstarted.start('[chunking]\nnear_duplicates = "drop"')
    daemon("chunk", text=NOTE.format("0047"))
    second = daemon("chunk", text=NOTE.format("0048"))
    assert (second["created"], second["near_duplicates"], second["ids"]) == (0, 1, [])
    assert daemon("stats")["drawers"] == 1

from tests.support.cli import as_json, run


def test_it_times_the_users_own_store_and_changes_no_item(daemon):
    daemon.say("s", "the kiln cracked the vase")
    daemon("remember", text="the kiln cracked the vase again", wing="default", pinned=True)
    before = daemon.all("list")
    result = as_json("bench", "speed", "-n", 3)
    assert (result["drawers"], result["memories"]) == (1, 1)
    assert 0 < result["latency_ms"]["context"]["p50"] <= result["latency_ms"]["context"]["p95"]
    assert daemon.all("list") == before


def test_an_empty_store_has_nothing_to_search_for(daemon):
    shown = run("bench", "speed", "-n", 1).stdout
    assert "status" in shown
    assert "search" not in shown

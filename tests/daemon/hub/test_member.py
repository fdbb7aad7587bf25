"""Without a hub. tests/hub has the rest, which needs a server."""

import pytest

from tallboy.errors import InvalidParams
from tests.support.cli import run


def test_without_a_hub_nothing_changes_and_the_driver_is_not_imported(unstarted):
    daemon = unstarted.patched("import sys; sys.modules['psycopg'] = None").start()
    daemon.say("s1", "the kiln runs hot", wing="shop")
    assert [hit["author"] for hit in daemon("search", query="kiln")["hits"]] == [None]
    assert daemon("hub", wing="shop")["offered"] == {"user": 1, "session": 1}
    assert daemon("exchange")["sent"] == 0 and "No hub" in run("hub").stdout
    receipt = daemon("forget", text="kiln")
    assert (receipt["waiting"], receipt["remaining"], daemon("status")["problems"]) == ([], [], [])
    with pytest.raises(InvalidParams, match="name no hub"):
        daemon.found("kiln", team=True)

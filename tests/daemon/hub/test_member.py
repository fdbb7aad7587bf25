"""Without a hub. tests/hub has the rest, which needs a server."""

import re

import pytest

from tallboy.errors import InvalidParams, Unavailable
from tests.support.cli import run
from tests.support.daemon import KEYWORDS_ONLY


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


def test_status_tells_the_owner_of_a_failed_exchange_while_the_hub_is_in_the_settings(unstarted, home):
    hub = f'[hub]\nurl = "host={home} user=ana dbname=team"\nfollow = ["shop"]\nautomatic = false\n'
    daemon = unstarted.start(KEYWORDS_ONLY + hub)
    assert "Hub" not in run("status").stdout
    with pytest.raises(Unavailable):
        daemon("exchange")
    assert re.search(r"Hub +the exchange with the hub failed", run("status").stdout)
    assert daemon("status", user="bo")["hub_error"] is None

    (daemon.data / "config.toml").write_text(KEYWORDS_ONLY)
    assert not daemon("hub")["configured"] and daemon("status")["hub_error"] is None

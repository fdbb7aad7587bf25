"""Secrets outside the text: in a source's name, and in input that is too large to be worth redacting."""

import pytest

from tallboy.errors import InvalidParams

SECRET = "q7Zk2Wm9Xp4R" * 2


def test_a_source_is_stored_found_and_forgotten_by_its_redacted_name(daemon):
    address = f"https://bot:{SECRET}@wiki.example.org/kiln"
    daemon("chunk", text="The first firing plan.", source=address)
    daemon("chunk", text="The second firing plan.", source=address)
    daemon("remember", text="Fire on Mondays.", source=address)
    found = daemon.all("list", source=address)
    assert {item["text"] for item in found} == {"The second firing plan.", "Fire on Mondays."}
    assert {item["source"] for item in found} == {address.replace(SECRET, "[redacted:password]")}
    daemon("forget", source=address)
    assert not daemon.all("list")


def test_addresses_that_differ_only_in_a_token_stay_apart(daemon):
    for page in "ab":
        daemon("chunk", text=f"Shared page {page}.", source=f"https://example.org/view?token={SECRET}{page}")
    names = {item["source"] for item in daemon.all("list")}
    assert len(names) == 2 and SECRET not in str(names)
    assert len(daemon.all("list", source=names.pop())) == 1


def test_a_limit_is_applied_before_redaction(daemon):
    with pytest.raises(InvalidParams, match="an identity may have"):
        daemon("identity", text=f"<private>{'long ' * 1000}</private>")

import numpy as np
import pytest

from tallboy.errors import InvalidParams, NotFound
from tallboy_daemon.tunnels.pairs import Neighbours

LOCKED = "An index migration locked the orders table in Postgres for forty minutes during checkout."
ALSO_LOCKED = "The Postgres orders table was locked for an hour by an index migration during checkout."


@pytest.fixture
def chain(daemon):
    """Three items, each in a wing of its own."""
    texts = {"shop": "orders deadlock", "billing": "quarterly freeze", "blog": "editorial calendar"}
    return [daemon("chunk", text=text, wing=wing)["ids"][0] for wing, text in texts.items()]


def test_a_search_goes_one_hop_either_way_scaled_by_weight(daemon, chain):
    shop, billing, blog = chain
    tunnel = daemon("tunnel", a=billing, b=shop, weight=0.5)
    daemon("tunnel", a=billing, b=blog)
    near, far = daemon("search", query="deadlock", wing="shop")["hits"]
    assert (near["via"], far["id"], far["via"]) == (None, billing, tunnel["id"])
    assert far["score"] == pytest.approx(near["score"] / 2, abs=1e-4)
    assert [hit["id"] for hit in daemon("search", query="freeze", wing="billing")["hits"]] == [
        billing,
        blog,
        shop,
    ]
    for narrower in ({"limit": 1}, {"exact": True}, {"strict": True}, {"wing": None}):
        assert daemon.found("deadlock", **{"wing": "shop", **narrower}) == ["orders deadlock"]
    assert [item["id"] for item in daemon.all("list", wing="shop")] == [shop]


def test_filters_apply_at_the_far_end(daemon, chain):
    memory = daemon("remember", text="call finance first", wing="billing")
    daemon("tunnel", a=chain[0], b=memory["id"])
    assert "call finance first" in daemon.found("deadlock", wing="shop")
    assert daemon.found("deadlock", wing="shop", kind="drawer") == ["orders deadlock"]
    layers = daemon("context", query="deadlock", wing="shop")["layers"]
    assert [(part["layer"], part["ids"]) for part in layers] == [("L2", [memory["id"]]), ("L3", [chain[0]])]
    daemon("remember", text="no need to call", wing="billing", supersedes=memory["id"])
    assert daemon("context", query="deadlock", wing="shop")["ids"] == [chain[0]]


def test_linking_again_changes_the_weight_and_lists_page(daemon, chain):
    shop, billing, blog = chain
    first, second = daemon("tunnel", a=shop, b=billing), daemon("tunnel", a=billing, b=blog)
    assert (first["weight"], first["cross_wing"]) == (0.8, True)
    assert daemon("tunnel", a=billing, b=shop, weight=0) == first | {"weight": 0}
    assert daemon.found("deadlock", wing="shop") == ["orders deadlock"]
    assert [each["id"] for each in daemon.all("tunnels", limit=1)] == [second["id"], first["id"]]
    assert daemon.all("tunnels", wing="blog") == [second]
    assert daemon("untunnel", id=first["id"]) == {"removed": 1} and daemon("stats")["tunnels"] == 1


def test_bad_input_is_named_and_changes_nothing(daemon, chain):
    shop, billing, _ = chain
    for error, match, params in [
        (InvalidParams, "weight", {"b": billing, "weight": 7}),
        (InvalidParams, "same item", {"b": shop}),
        (NotFound, "nonesuch", {"b": "nonesuch"}),
        (NotFound, shop, {"b": billing, "user": "guest"}),
    ]:
        with pytest.raises(error, match=match):
            daemon("tunnel", a=shop, **params)
    for id in ("t1", "t", "t²", "t" + "9" * 30):
        with pytest.raises(NotFound, match="no tunnel"):
            daemon("untunnel", id=id)
    assert daemon.all("tunnels") == []


def test_no_tunnel_leads_through_a_wall(daemon, chain, home):
    shop, billing, blog = chain
    tunnel = daemon("tunnel", a=shop, b=billing)
    daemon("set_wing", wing="billing", private=True)
    assert daemon.found("deadlock", wing="shop") == ["orders deadlock"]
    assert daemon.found("freeze", wing="billing") == ["quarterly freeze"]
    with pytest.raises(InvalidParams, match=r"`b`.*private"):
        daemon("tunnel", a=blog, b=billing)
    for stranger in ({"cwd": str(home)}, {"user": "guest"}):
        assert daemon.all("tunnels", **stranger) == []
        with pytest.raises(NotFound):
            daemon("untunnel", id=tunnel["id"], **stranger)
    daemon("set_wing", wing="billing", private=False)
    assert daemon.all("tunnels") == [tunnel]
    daemon("archive", ids=[billing])
    assert daemon.all("tunnels") == [] and daemon.found("deadlock", wing="shop") == ["orders deadlock"]


def test_auto_tunnel_links_substance_only_and_once(embedding_daemon):
    daemon = embedding_daemon
    template = "Review the diff for security flaws, naming, dead code and missing documentation."
    chores = [
        "commit this",
        "Commit is created. I'll push this branch and open the PR against main.",
        template,
    ]
    daemon.say("a", LOCKED, LOCKED, *chores, wing="shop")
    daemon.say("b", ALSO_LOCKED, *chores, wing="billing")
    daemon.say("c", template, wing="blog")
    daemon.say("d", ALSO_LOCKED, wing="diary")
    daemon.say("e", ALSO_LOCKED, wing="theirs", user="guest")
    daemon("set_wing", wing="diary", private=True)
    daemon("sync", embeddings=True)

    preview = daemon("auto_tunnel", dry_run=True)
    assert daemon.all("tunnels") == [] and daemon("auto_tunnel", threshold=0.999)["created"] == []
    made = daemon("auto_tunnel")
    assert [each | {"id": ""} for each in made["created"]] == preview["created"]
    (link,) = made["created"]
    assert [daemon("get", id=link[end])["text"] for end in "ab"] == [LOCKED, ALSO_LOCKED]
    assert link["weight"] >= 0.75 and (made["pairs_evaluated"], made["degraded"]) == (1, False)
    assert daemon("auto_tunnel")["created"] == []

    for number in range(7):
        daemon("remember", text=f"{LOCKED} Case {number}.", wing=f"wing{number}")
    daemon("sync", embeddings=True)
    assert daemon("auto_tunnel")["created"] and not daemon("auto_tunnel")["created"]
    ends = [each[end] for each in daemon.all("tunnels") for end in "ab"]
    assert max(map(ends.count, ends)) == 3


def test_auto_tunnel_says_when_it_has_no_vectors(daemon, chain):
    assert daemon("auto_tunnel") == {"pairs_evaluated": 0, "created": [], "degraded": True}


def test_close_pairs_are_found_without_comparing_all():
    random = np.random.default_rng(1)
    half = random.normal(size=(2000, 64))
    vectors = np.vstack([half, half + random.normal(size=half.shape) / 2])
    neighbours = Neighbours((vectors * 20).astype(np.int8), np.repeat([1, 2], 2000), 0.75, 3)
    shares = list(neighbours.search())
    found = {(min(a, b), max(a, b)) for a, b, _ in neighbours.pairs()}
    assert found <= {(n, n + 2000) for n in range(2000)} and len(found) > 1900
    assert neighbours.evaluated < 2000 * 2000 / 5 and shares == sorted(shares)

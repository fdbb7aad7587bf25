import pytest


@pytest.fixture(params=[True, False], ids=["editing SQLite's internals", "rebuilding and vacuuming"])
def on_each_route(request, unstarted):
    """A daemon to `start`, which takes its SQLite for a tested one, and one which does not.

    These stores are tiny, so the first would otherwise always rewrite its keyword index, and never edit it.
    """
    return unstarted.patched(
        "from tallboy_daemon.store.engine import scrub\nfrom tallboy_daemon.store.index import purging\n"
        f"scrub.may_edit_internals, purging.MERGE_FROM = lambda: {request.param}, 0.5"
    )

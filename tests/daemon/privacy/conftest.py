import pytest


@pytest.fixture(params=[True, False], ids=["editing SQLite's internals", "rebuilding and vacuuming"])
def on_each_route(request, unstarted):
    """A daemon to `start`, which takes its SQLite for a tested one, and one which does not."""
    return unstarted.patched(
        f"from tallboy_daemon.store.engine import scrub\nscrub.may_edit_internals = lambda: {request.param}"
    )

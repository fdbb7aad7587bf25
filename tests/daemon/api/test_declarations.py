"""What follows from a method's declaration is there for every method."""

import importlib
import inspect

import pytest

from tallboy import AsyncClient, Client
from tallboy.methods import METHODS
from tallboy_daemon.api.call import HANDLERS


@pytest.mark.parametrize("name", METHODS)
def test_a_method_declares_its_effect_and_has_a_handler_in_the_module_of_its_group(name):
    declared = METHODS[name]
    assert vars(declared).get("effect") in ("reads", "writes"), 'add `effect = "reads"` or `"writes"`'
    group = declared.__module__.rpartition(".")[2]
    module = importlib.import_module(f"tallboy_daemon.api.handlers.{group}")
    assert HANDLERS[name].__module__ == module.__name__


@pytest.mark.parametrize("name", sorted(METHODS.keys() - {"subscribe"}))
def test_both_clients_have_the_method(name):
    blocking, awaitable = (
        getattr(client, "import_" if name == "import" else name) for client in (Client(), AsyncClient())
    )
    assert blocking.__doc__ == awaitable.__doc__ == METHODS[name].__doc__
    assert inspect.iscoroutinefunction(awaitable) and not inspect.iscoroutinefunction(blocking)


def test_the_audit_log_follows_the_declarations(daemon):
    calls = [("status", {}), ("stats", {}), ("identity", {}), ("identity", {"text": "Al"}), ("verify", {})]
    logged = {"dashboard": ["identity", "verify"], "script": ["identity", "identity", "stats", "verify"]}
    for client, expected in logged.items():
        for method, params in calls:
            daemon(method, client=client, **params)
        assert sorted(each["method"] for each in daemon.all("audit") if each["client"] == client) == expected

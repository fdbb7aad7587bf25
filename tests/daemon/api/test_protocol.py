import json
import os
import stat
from pathlib import Path

import pytest

from tallboy import AsyncClient, Client, paths, wire
from tallboy.errors import NotFound
from tallboy.methods import METHODS


def request(method, id=1, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def exchange(*lines):
    """Every reply to these lines, sent on one connection."""
    with wire.connect(timeout=60) as connection:
        for line in lines:
            connection.sendall((line if isinstance(line, bytes) else json.dumps(line).encode()) + b"\n")
        connection.shutdown(1)
        return [json.loads(reply) for reply in connection.makefile("rb")]


def test_bad_requests_get_the_right_code_and_the_connection_lives(daemon):
    cases = [
        (b"{not json", -32700),
        (b'{"jsonrpc":"2.0","id":1,"method":"\xff\xfe"}', -32700),
        (b"[" * 100_000, -32700),
        (b'{"id":' + b"9" * 10_000 + b"}", -32700),
        (b"7", -32600),
        (b"[]", -32600),
        ({"id": 1, "method": "status"}, -32600),
        (request("status", id={}), -32600),
        (b"x" * (wire.MAX_REQUEST_BYTES + 100_000), -32600),
        (request("levitate"), -32601),
        (request("status") | {"params": [1]}, -32602),
        (request("search", query="a", limit=10**30), -32602),
        (request("search", query="a", limit=True), -32602),
        (request("list", since="9999-99-99"), -32602),
        (request("get") | {"params": {"id": "0" * 16 + ".1"}}, -32001),
    ]
    *errors, last = exchange(*(line for line, _ in cases), request("status", id="still here"))
    assert [reply["error"]["code"] for reply in errors] == [code for _, code in cases]
    assert (last["id"], last["result"]["pid"]) == ("still here", daemon.process.pid)


def test_every_method_names_an_unknown_or_ill_typed_parameter(daemon):
    for name, value in (("colour", "red"), ("user", 7)):
        for reply in exchange(*(request(method, **{name: value}) for method in METHODS)):
            assert (reply["error"]["code"], name in reply["error"]["message"]) == (-32602, True)


def test_batches_are_answered_and_notifications_are_not(daemon):
    notification = {"jsonrpc": "2.0", "method": "remember", "params": {"text": "silently"}}
    (batch,) = exchange(notification, [notification], [request("stats", id=1), notification, 5])
    assert [reply["id"] for reply in batch] == [1, None]
    assert batch[0]["result"]["memories"] == 2


def test_the_socket_is_for_its_owner_alone(daemon):
    assert stat.S_IMODE(os.stat(paths.socket_file()).st_mode) == 0o600


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can connect as another user")
def test_another_os_user_is_refused_even_if_the_socket_is_open_to_them(daemon):
    for path in (daemon.data.parent, daemon.data, paths.socket_file()):
        os.chmod(path, 0o777)
    os.seteuid(65534)
    try:
        connection = wire.connect(timeout=60)
    finally:
        os.seteuid(0)
    with connection:
        assert json.loads(connection.makefile("rb").readline())["error"]["code"] == -32002


async def test_both_typed_clients(daemon):
    memory = daemon.client.remember(text="typed and stored", tags=["t"])
    async with AsyncClient() as client:
        events = await client.subscribe()
        (hit,) = (await client.search(query="typed")).hits
        assert (hit.id, hit.time, hit.tags) == (memory.id, memory.time, ["t"])
        assert (await anext(events)).ids == [memory.id]
        with pytest.raises(NotFound):
            await client.get(id=memory.id, user="stranger")
        await events.aclose()


def test_the_typed_client_takes_the_names_of_the_socket_and_paths_as_objects(daemon, home):
    for declared in METHODS.values():
        assert declared.__struct_fields__ == declared.__struct_encode_fields__
    (home / "note.txt").write_text("fire at cone six")
    with Client(Path(paths.socket_file()), cwd=home / "kiln", timeout=60) as client:
        events = client.subscribe(activity=True)
        assert client.chunk(path=home / "note.txt").wing == "kiln"
        assert [next(events).type for _ in range(2)] == ["recorded", "activity"]
        assert [entry.method for entry in client.audit(method="chunk").items] == ["chunk"]
        events.close()


def test_half_a_surrogate_pair_is_replaced_and_all_else_stays_strict(daemon):
    text = "\N{DECIDUOUS TREE}\\ud83d \ud83d!\udc00" * 20_000
    daemon.say("s", text)
    (message,) = daemon.all("transcript", session="s")
    assert message["text"] == text.replace("\ud83d", "\ufffd").replace("\udc00", "\ufffd")
    (reply,) = exchange(rb'{"jsonrpc":"2.0","id":NaN,"method":"\ud83d"}')
    assert reply["error"]["code"] == -32700

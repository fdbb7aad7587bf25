"""A peer is trusted with the exchange, and with no more."""

import json
import subprocess
import time

import pytest

from tallboy import wire
from tallboy.errors import Forbidden, Unavailable
from tallboy.settings import Peer
from tallboy_daemon.peers import remote
from tests.support import remnants
from tests.support.transfer import TOKEN, texts

WHEN = "2026-05-01T10:00:00Z"
HEADER = {"record": "tallboy", "format": 1, "time": WHEN, "owner": "default", "user": None}
MESSAGE = {"record": "message", "user": "default", "id": "0" * 16, "wing": "w", "time": WHEN, "text": "hello"}


def meet():
    card = {"store": "1" * 16, "run": 1, "machine": "rogue", "owner": "default", "users": []}
    return {"ask": "meet", "card": card | {"time": int(time.time() * 1000)}}


def write(*contents, **header):
    batch = {
        "since": {},
        "cursor": {"run": 1, "complete": 1},
        "header": HEADER | header,
        "contents": contents,
    }
    return {"ask": "write", "batch": batch}


def encoded(lines):
    return b"".join(
        (each if isinstance(each, bytes) else json.dumps(each).encode()) + b"\n" for each in lines
    )


def answers(machine, *lines):
    machine.enter()
    with wire.connect(timeout=60) as connection:
        connection.sendall(wire.PEER_GREETING + encoded(lines))
        connection.shutdown(1)
        return [json.loads(line) for line in connection.makefile("rb")][1:]


def test_serve_answers_no_method_of_the_socket(machines, home):
    desk = machines("desk")
    call = {"jsonrpc": "2.0", "id": 1, "method": "backup", "params": {"path": str(home / "copy")}}
    ran = subprocess.run(desk.serve, input=encoded([call, call]), capture_output=True, check=True)
    greeting, refusal = ran.stdout.splitlines(keepends=True)
    assert greeting == wire.PEER_GREETING and "not understood" in json.loads(refusal)["error"]
    assert not (home / "copy").exists()
    for method in ("exchange", "peers"):
        with pytest.raises(Forbidden):
            desk(method, user="guest")


def test_a_faulty_batch_is_refused_whole(machines, subtests):
    desk = machines("desk")
    nested = json.loads('{"a":' * 300 + "1" + "}" * 300)
    memory = MESSAGE | {"record": "memory", "room": "semantic", "metadata": nested}
    tombstone = {"record": "tombstone", "user": "default", "id": "0" * 16}
    faults = [
        ("Upgrade", write(MESSAGE, {"record": "hologram", "user": "default"})),
        ("upgrade", write(MESSAGE, format=2)),
        (
            "not understood",
            write(MESSAGE, {"record": "cutoff", "user": "default", "reason": "paused", "until": WHEN}),
        ),
        ("do not exchange", write(MESSAGE, tombstone | {"kind": "skipped"})),
        ("leave a gap", write(MESSAGE | {"drawers": [[0, 3, 5, "semantic"]]})),
        ("nested", write(MESSAGE, memory)),
        ("at most 100", write(MESSAGE, seeds=[f"name{number}" for number in range(100)])),
        ("not JSON", b"\xff{"),
        ("4,000,000 values", b"[" + b"0," * 4_100_000 + b"0]"),
    ]
    for cause, line in faults:
        with subtests.test(cause):
            assert cause in answers(desk, meet(), line)[1]["error"]
    assert "introduction" in answers(desk, write(MESSAGE))[0]["error"]
    assert texts(desk) == desk.all("peers") == []


def test_what_a_peer_sends_is_redacted_and_sets_nothing_of_this_machine(machines):
    desk = machines("desk")
    wing = {"record": "wing", "user": "default", "name": "w", "folders": {"/src": True}, "excluded": True}
    assert "error" not in answers(desk, meet(), write(wing, MESSAGE | {"text": f"use {TOKEN}"}))[1]
    (found,) = desk.all("wings")
    assert (found["drawers"], found["folders"], found["excluded"]) == (1, [], False)
    assert remnants.in_files(desk, [TOKEN[4:].encode()]) == set()


def test_what_else_may_answer_gives_an_error_that_says_so(machines, subtests):
    laptop, desk = machines("laptop"), machines("desk")
    settings = laptop.config
    for cause, command in {
        "cannot run": ["/nowhere/ssh"],
        "Permission denied": ["sh", "-c", "echo banner >&2; echo 'Permission denied' >&2"],
        "another version": ["echo", '{"tallboy_exchange":2}'],
        "not `tallboy peer serve`": ["yes"],
    }.items():
        laptop.config = settings
        laptop.call(desk, command=command)
        with subtests.test(cause), pytest.raises(Unavailable, match=f"'desk'.*{cause}"):
            laptop("exchange")
    laptop.config = settings
    laptop.call(desk, command=["sh", "-c", 'printf "Welcome!\\nno newline"; exec "$@"', "sh", *desk.serve])
    laptop.say("s", "past the login script")
    laptop("exchange")
    assert texts(desk) == ["past the login script"]


def test_ssh_never_asks_and_takes_no_name_for_an_option():
    command = remote.command(Peer(name="desk", ssh="me@desk", program="~/my tools/tallboy"))
    assert "-oBatchMode=yes" in command
    assert command[-3:] == ["--", "me@desk", "~/'my tools/tallboy' peer serve"]
    with pytest.raises(ValueError, match="one destination"):
        Peer(name="desk", ssh="-oProxyCommand=x")

"""Two daemons, joined through a real sshd as docs/machines.md says."""

import json
import lzma
import os
import re
import subprocess
from pathlib import Path

import pytest

from tallboy import lifecycle, settings
from tests.hosts.sshd import OPENSSH, Sshd
from tests.release import pair
from tests.support.cli import Terminal, as_json, run
from tests.support.daemon import TALLBOY, eventually

pytestmark = pytest.mark.hosts

MANUAL = Path(__file__).parents[2] / "docs" / "machines.md"


@pytest.fixture
def sshd(home, monkeypatch):
    server = Sshd(home.parent / "ssh")
    monkeypatch.setenv("PATH", f"{server.ssh.parent}:{os.environ['PATH']}")
    yield server
    server.stop()


@pytest.fixture
def both(sshd, machines):
    """The laptop, on which commands run, and the desk."""
    desk, laptop = machines("desk"), machines("laptop", "# My own words.")
    sshd.start(desk.variables)
    return laptop, desk


def install(machine, folder=".local/bin"):
    (machine.home / folder).mkdir(parents=True)
    (program := machine.home / folder / "tallboy").symlink_to(TALLBOY)
    return program


def texts(machine):
    return sorted(item["text"] for item in machine.all("list"))


def test_two_machines_become_one_memory_and_forgetting_travels(both):
    laptop, desk = both
    program = install(desk, "my tools/it's here")
    (desk.home / ".profile").write_text(f'echo Welcome\nPATH="{program.parent}:$PATH"\n')
    (desk.home / ".bashrc").write_text("printf 'Noise without an end of line'\n")
    desk.say("there", "Said at the desk.", wing="shop")
    laptop.say("here", "The code is heron-7741.", wing="shop")
    desk.stop()
    file = laptop.data / "config.toml"
    before = file.read_text()
    try:
        with Terminal("peer", "add", "desk", "desk") as terminal:
            terminal.answer("[y/N]", "\n")
            assert terminal.finish() == 1 and "desk would be sent 1 item" in terminal.text
        assert file.read_text() == before and texts(laptop) == ["The code is heron-7741."]
    finally:
        desk.enter()
        started = lifecycle.stop()
    assert started, "`peer add` starts the daemon there"
    assert texts(desk.start()) == ["Said at the desk."]

    laptop.enter()
    with Terminal("peer", "add", "desk", "potter@desk") as terminal:
        terminal.answer("[y/N]", "y\n")
        assert terminal.finish() == 0, terminal.text
    assert file.read_text().startswith(before)
    assert settings.load().peers == (settings.Peer("desk", "potter@desk", str(program)),)
    assert texts(laptop) == texts(desk) == ["Said at the desk.", "The code is heron-7741."]
    assert "already" in run("peer", "add", "desk", "desk", code=1).stderr

    laptop.say("here", "Later, by itself.")
    eventually(lambda: "Later, by itself." in texts(desk))
    assert as_json("forget", "--text", "heron-7741", "--yes")["unsearched"] == []
    eventually(lambda: not laptop("peers")["items"][0]["waiting"])
    assert desk("verify", absent="heron-7741")["found_in"] == []
    run("peer", "remove", "desk")
    assert file.read_text() == before


def test_a_store_that_only_the_profile_names_is_the_one_joined(sshd, machines):
    desk, laptop = machines("desk"), machines("laptop")
    install(desk)
    (desk.home / ".profile").write_text(f"export TALLBOY_HOME={desk.data}\n")
    sshd.start(desk.variables | {"TALLBOY_HOME": str(unused := desk.home / "unused")})
    desk.say("there", "In the real store.")
    run("peer", "add", "desk", "desk", "--yes")
    assert texts(laptop) == ["In the real store."] and not unused.exists()


def test_each_failure_names_its_cause_and_adds_no_peer(sshd, both, monkeypatch):
    _, desk = both

    def refusal(*more):
        with Terminal("peer", "add", "desk", "desk", "--yes", *more) as terminal:
            assert terminal.finish() == 1
            assert settings.load().peers == () and "password:" not in terminal.text
            return terminal.text

    assert "no `tallboy` was found" in refusal()
    assert "no `tallboy` was found" in refusal("--program", "~/a; touch made; /tallboy")
    assert not (desk.home / "made").exists()
    # As the first release answers.
    (older := desk.home / "older").write_text(
        "#!/bin/sh\necho \"Error: No such command 'peer'.\" >&2; exit 2\n"
    )
    older.chmod(0o700)
    assert "too old" in refusal("--program", "~/older")

    install(desk)
    sshd.trust("")
    assert "does not know its host key" in refusal()
    sshd.trust(sshd.new_key("other"))
    assert "host key has changed" in refusal()
    sshd.trust((sshd.folder / "host.pub").read_text())

    # A key with a passphrase, which only the agent of the user's shell has opened.
    monkeypatch.setenv("SSH_AUTH_SOCK", str(socket := sshd.folder / "agent"))
    with subprocess.Popen([OPENSSH / "ssh-agent", "-D", "-a", socket], stdout=subprocess.DEVNULL) as agent:
        try:
            eventually(socket.exists)
            subprocess.run([OPENSSH / "ssh-add", "-q", key := sshd.folder / "user"], check=True)
            subprocess.run(
                [OPENSSH / "ssh-keygen", "-q", "-p", "-P", "", "-N", "a long phrase", "-f", key], check=True
            )
            assert "lacks this shell's ssh agent" in refusal()
        finally:
            agent.terminate()
    assert "never types a password" in refusal()
    sshd.stop()
    assert "Connection refused" in refusal()


def test_a_restricted_key_exchanges_and_does_nothing_else(sshd, both):
    laptop, desk = both
    install(desk)
    sshd.authorise(re.search(r'restrict,command="[^"]+"', MANUAL.read_text())[0])
    desk.say("there", "Said at the desk.")
    run("peer", "add", "desk", "desk", "--yes")
    assert texts(laptop) == ["Said at the desk."]

    call = {"jsonrpc": "2.0", "id": 1, "method": "export", "params": {"path": str(desk.home / "made")}}
    done = subprocess.run(
        [sshd.ssh, "desk", "touch made"], input=json.dumps(call) + "\n", capture_output=True, text=True
    )
    _, reply = map(json.loads, done.stdout.splitlines())
    assert reply["error"] and not (desk.home / "made").exists()


@pytest.mark.parametrize("name", ["laptop", "netbook"])
def test_two_released_stores_are_joined_and_neither_loses_anything(sshd, machines, name):
    def released(name):
        def unpack(machine):
            machine.data.mkdir(mode=0o700)
            (machine.data / "tallboy.db").write_bytes(lzma.decompress(pair.saved(name, "db.xz").read_bytes()))
            pair.lay_logs(machine.home, name)

        return machines(name, f'user = "{pair.OWNERS[name]}"', before=unpack)

    def facts(items):
        return sorted((item["text"], item["wing"], item["pinned"], item["archived"]) for item in items)

    desk, here = released("desk"), released(name)
    install(desk)
    sshd.start(desk.variables)
    said = run("peer", "add", "desk", "desk", "--yes").stderr
    assert "1 item on desk under the first release" in said
    assert ("The owners' names differ" in said) == (pair.OWNERS[name] != pair.OWNERS["desk"])

    before = [json.loads(pair.saved(each, "json").read_text()) for each in ("desk", name)]
    for machine, unsent in ((here, pair.DROPPED), (desk, pair.PRIVATE)):
        for user, now in pair.held(machine).items():
            items = [item for each in before for item in each[user]["items"] if item["text"] != unsent]
            assert facts(now["items"]) == sorted(set(facts(items)))
            assert now["tunnels"] == sum(each[user]["tunnels"] for each in before)
        for user, then in before[machine is here].items():
            caller = {"user": user} if user == "guest" else {}
            for item in then["items"]:
                assert item["text"] in json.dumps(machine("get", id=item["id"], **caller), ensure_ascii=False)
        assert machine("verify")["problems"] == []
    assert as_json("exchange")["sent"] == 0

    assert "--yes" in run("exchange", "--old-erasures", code=1).stderr and pair.DROPPED in texts(desk)
    run("exchange", "--old-erasures", "--yes")
    assert pair.DROPPED not in texts(desk) + texts(here)

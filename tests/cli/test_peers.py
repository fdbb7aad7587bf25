"""The commands for peers. tests/hosts/test_ssh.py has those that need a real ssh."""

import pytest

from tests.support.cli import Terminal, as_json, run


def texts(machine):
    return sorted(item["text"] for item in machine.all("list"))


def test_status_doctor_and_receipts_name_a_peer_that_is_away(machines):
    desk, laptop = machines("desk"), machines("laptop")
    assert "No peers" in run("peers").stdout and "No peers" in run("exchange").stdout
    laptop.call(desk)
    laptop.say("s", "The code is heron-7741.", "Keep this.", wing="shop")
    assert "desk would be sent 2 items:\n          2  shop" in run("exchange", "--dry-run").stdout
    assert texts(desk) == []
    assert "Sent" in run("exchange").stdout
    assert "desk  up to date" in run("status").stdout

    desk.unplugged.touch()
    assert "would erase it too:\n  desk" in run("forget", "--text", "heron-7741", "--dry-run").stdout
    receipt = run("forget", "--text", "heron-7741", "--yes").stdout
    assert "until their next exchange:\n  desk" in receipt and "or run it there:\n  desk" in receipt
    for command in ("status", "peers"):
        shown = run(command).stdout
        assert "behind" in shown and "desk: no route" in shown and "not confirmed an erasure" in shown
    assert as_json("status")["peers"][0]["error"] == "no route"
    assert "desk" not in run("status", "--user", "guest").stdout
    (check,) = (each for each in as_json("doctor", code=1)["checks"] if each["name"] == "peer desk")
    assert check["outcome"] == "failed" and "behind; no route" in check["detail"]
    assert "'desk' failed: no route" in run("exchange", code=1).stderr

    desk.unplugged.unlink()
    run("exchange", "desk")
    assert texts(desk) == ["Keep this.", "The code is [forgotten]."]
    assert "repeat that forget" in (shown := run("peers").stdout) and "no route" not in shown

    assert "may still hold" in run("peer", "remove", "desk").stderr
    assert as_json("peers")["items"] == [] and "desk" not in (laptop.data / "config.toml").read_text()
    assert "no peer is named" in run("peer", "remove", "desk", code=1).stderr
    desk.enter()
    assert "from there" in run("peers").stdout
    assert "comes back" in run("peer", "remove", "laptop").stderr


def test_a_first_exchange_asks_before_a_flush_sweeps_the_other_side(machines):
    away, desk, laptop = machines("away"), machines("desk"), machines("laptop")
    desk.say("history", "Years of work.", wing="shop")
    laptop.say("trial", "Only trying it out.", wing="shop")
    laptop("flush", all=True)
    laptop.call(desk)
    assert "desk would LOSE 1 item" in run("exchange", code=1).stderr
    with Terminal("exchange") as terminal:
        terminal.answer("[y/N]", "\n")
        assert terminal.finish() == 1
    assert texts(desk) == ["Years of work."]
    run("exchange", "--yes")
    assert texts(desk) == []

    away.unplugged.touch()
    laptop.call(away)
    laptop.say("later", "One peer's absence does not hold up another.")
    assert "'away' failed" in run("exchange", code=1).stderr
    assert len(texts(desk)) == 1


def test_joining_keeps_both_documents_of_one_name(machines):
    desk, laptop = machines("desk"), machines("laptop")
    desk("chunk", text="Sieve the slip twice.", wing="pots", source="notes.md")
    laptop("chunk", text="Order more cobalt.", wing="pots", source="notes.md")
    laptop.call(desk)
    run("exchange")
    assert texts(desk) == texts(laptop) == ["Order more cobalt.", "Sieve the slip twice."]


@pytest.mark.parametrize(
    "destination",
    ["-v", "me@-v", "ssh://-v", "desk -v", "desk;ls", "$(ls)", "`ls`", "a|b", "desk\n", "a'b", ""],
)
def test_a_destination_is_neither_an_option_nor_shell_syntax(destination):
    assert "give one host" in run("peer", "add", "--", "desk", destination, code=2).stderr

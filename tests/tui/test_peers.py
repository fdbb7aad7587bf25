import os

from tallboy_tui.dialogs import erasing
from tests.support.dashboard import dashboard


async def test_the_overview_and_a_receipt_name_a_peer_that_is_away(machines, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)  # For the shell that stands in for ssh.
    desk, laptop = machines("desk"), machines("laptop")
    laptop.call(desk)
    laptop.say("s", "The code is heron-7741.")
    laptop("exchange")
    async with dashboard((160, 40)) as seat:
        await seat.sees("● desk", "up to date")
        desk.unplugged.touch()
        erasing.ask(seat.app, erasing.of_text("heron-7741"))
        await seat.sees("Peers that would erase it too:")
        await seat.press("tab", "enter")
        await seat.sees("Waiting for these peers", "could not be searched")
        await seat.press("escape")
        await seat.sees("▲ desk", "behind · no route", "1 problem")

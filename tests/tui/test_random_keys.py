"""Whatever is pressed, in whichever view, the dashboard stays up and leaves cleanly."""

import asyncio
import random

import pytest

from tallboy_tui.views.base import View
from tests.support.dashboard import dashboard

VIEWS = "123456789"
KEYS = [
    *"jkhlogGwfrnepaAdvFtxXyszuTiP/[]:?+-", "space", "tab", "shift+tab", "up", "down", "left", "right",
    "pagedown", "pageup", "delete", "backspace", "ctrl+p", "ctrl+f", "ctrl+s",
    *["enter", "escape"] * 5, *VIEWS,
]  # fmt: skip
"""Not q, S or I, which quit or run a command."""


@pytest.fixture
def linked(stocked):
    memory = stocked("remember", text="Cone six is hot enough", wing="kiln")
    stocked("tunnel", a=memory["id"], b=stocked.all("list", wing="tides")[0]["id"])
    return stocked


async def test_no_view_links_without_two_marks(stocked):
    async with dashboard() as seat:
        for number in VIEWS.replace("6", ""):  # There it would be typed into the prompt.
            await seat.press(number, "t")
        await seat.press("1")
        await seat.sees("Activity")
    assert stocked.all("tunnels") == []


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.soak) for seed in range(1, 7))])
async def test_random_keys(linked, monkeypatch, seed):
    monkeypatch.setattr(View, "_save_to_file", lambda *_: None)  # Random keys could name any path.
    chance = random.Random(seed)
    async with dashboard(chance.choice([(80, 24), (140, 40), (160, 48)]), first_run=seed % 3 == 1) as seat:
        for _ in range(150 if seed else 25):
            await seat.press(*chance.choices(KEYS, k=chance.randint(1, 5)))
            await asyncio.sleep(chance.choice([0, 0, 0.05]))
            if not seat.app.is_running:  # The palette offers Quit.
                break
    assert not seat.app.return_code
    assert linked("verify")["ok"]

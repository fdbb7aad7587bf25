from tests.support.daemon import eventually
from tests.support.dashboard import dashboard
from tests.support.git import clone


async def test_the_overview_offers_to_merge_two_wings_of_one_remote(daemon, home):
    daemon.say("a", "one", "two", cwd=str(clone(home / "kiln")))
    daemon.say("b", "three", cwd=str(clone(home / "copy")))
    for name in ("kiln", "copy"):
        clone(home / name, "https://forge.example/pots/kiln")
    daemon.restart()
    eventually(lambda: [wing["remote"] for wing in daemon.all("wings")] == ["forge.example/pots/kiln"] * 2)
    async with dashboard() as seat:
        await seat.sees("same project as kiln")
        await seat.press("tab", "tab", "end", "enter")
        await seat.sees("Merge these wings?")
        assert len(daemon.all("wings")) == 2
        await seat.press("enter")
        await seat.until(lambda: [wing["drawers"] for wing in daemon.all("wings")] == [3])

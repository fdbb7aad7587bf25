"""Reviewing what the gate promoted."""

from tests.support.dashboard import dashboard

RULES = ["Always use uv here.", "Never commit to main.", "I prefer tabs over spaces."]


async def test_each_promoted_memory_is_kept_pinned_or_dropped_and_leaves_the_list(daemon):
    def stored(**filters):
        return {m["text"]: (m["tags"], m["pinned"]) for m in daemon.all("list", kind="memory", **filters)}

    daemon.say("s", *RULES)
    daemon("remember", text="Written on purpose.")
    kept, pinned, dropped = stored(tag="promoted")
    async with dashboard() as seat:
        await seat.press("4")
        await seat.sees("Written on purpose.")
        await seat.press("r")
        await seat.loses("Written on purpose.")
        for key, rule in (("K", kept), ("p", pinned), ("d", dropped)):
            await seat.sees(rule)
            await seat.press(key)
            await seat.loses(rule)
        await seat.sees("Nothing to review")
    assert stored(tag="kept") == {kept: (["kept"], False), pinned: (["kept"], True)}
    daemon.say("later", *RULES)
    assert (stored(tag="promoted"), list(stored(archived=True))) == ({}, [dropped])
    daemon("forget", session="s")
    assert list(stored()) == ["Written on purpose."], "a kept memory still goes with its message"

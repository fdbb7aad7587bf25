"""The Work view, and finding one's way in a conversation."""

from pathlib import Path

from tests.support.dashboard import dashboard
from tests.support.work_logs import ClaudeWork


async def test_work_tells_of_commands_failures_and_files_until_they_are_forgotten(daemon):
    work = ClaudeWork("a").say("Teach the kiln cone six").run("pytest -q", "KeyError: 'cone_six'", 1)
    work.edit("/src/kiln/nowhere.py", error="not found").edit("/src/kiln/cones.py", "{}", "{6: 1222}")
    work.run("pytest -q", "3 passed").run("make glaze", "error: [bold]bucket[/] is empty\x1b[2J", 2)
    work.write(Path.home())
    daemon("sync")
    async with dashboard() as seat:
        await seat.press("9")
        await seat.sees("Benchmark  Work", "1 of 3", "$ make glaze", "[bold]bucket[/] is empty␛[2J")
        await seat.press("right")
        await seat.sees("1 of 2", "Not seen to pass again")
        await seat.press("/", *"pytest", "enter")
        await seat.sees("1 of 1", "Mended", "edited /src/kiln/cones.py", "+ {6: 1222}", "passed pytest -q")
        await seat.press("enter")
        await seat.sees("▾ tool call", "command: pytest -q")
        await seat.press("escape", "escape", "right")
        await seat.sees("± ", "1 of 1", "Teach the kiln cone six")
        assert "nowhere.py" not in seat.text
        daemon("forget", session=daemon.all("sessions")[0]["id"])
        await seat.sees("No files yet")
        assert "cone six" not in seat.text


async def test_a_conversation_is_found_in_beyond_what_is_loaded_and_its_tools_fold(daemon):
    traffic = [("tool_result", f"reading {n}" + " of zircon" * (n == 70)) for n in range(90)]
    said = [("user", "Is there Zircon in it?"), *traffic, ("assistant", "A little ZIRCON, yes.")]
    daemon("record", session="s", wing="kiln", messages=[{"role": r, "text": t} for r, t in said])
    async with dashboard() as seat:
        await seat.press("3")
        await seat.sees("reading 1")
        await seat.press("enter")
        await seat.sees("92 messages ─", "reading 1")
        await seat.press("/", *"zircon", "enter")
        await seat.sees("1 of 3", "Is there Zircon")
        await seat.press("n")
        await seat.sees("2 of 3", "▌ reading 70 of zircon")
        await seat.press("o")
        await seat.sees("⋯ 90 tool messages", "Is there Zircon", "A little ZIRCON")
        await seat.press("n")
        await seat.sees("1 of 2")
        await seat.press("/", *"tin(", "enter")
        await seat.sees("is not here")
        await seat.press("escape")
        await seat.loses("is not here")
        await seat.sees("tools folded")


async def test_a_search_takes_the_start_of_an_id_and_owns_up_to_weak_matches(stocked):
    [tide, _] = stocked.all("list", wing="tides")
    async with dashboard() as seat:
        await seat.press("/", *tide["id"][:15])
        await seat.sees("By its id", tide["text"])
        await seat.press("ctrl+u", *"kiln dentist invoice")
        await seat.sees("only weak matches")

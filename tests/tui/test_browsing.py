"""Overview, Drawers and Sessions."""

from tallboy_tui.core import themes
from tallboy_tui.widgets import paged, reader
from tests.support.dashboard import dashboard


async def test_the_overview_counts_follows_the_recorder_and_leads_to_a_wing(stocked):
    async with dashboard((120, 40)) as seat:
        await seat.sees("kiln", "tides", "2 sessions", "episodic", "off: keywords only", "Put the date")
        stocked.say("hive", "The bees swarmed at noon", wing="apiary")
        await seat.sees("The bees swarmed", "3 sessions")
        await seat.press("enter")
        await seat.sees("Newest first", "1 of 4")
        assert {item.wing for item in seat.view.rows.entries} == {"kiln"}


async def test_search_highlights_filters_and_opens_the_hit_in_its_conversation(stocked):
    async with dashboard() as seat:
        await seat.press("3", "/", *"zirconium")
        await seat.sees("Best first", "by keyword only", "1 of 1", "session  firing")
        assert seat.style_of("zirconium").underline
        await seat.press("enter", "enter")
        await seat.sees("Why does the kiln", "▸ tool call", "▾ tool result", "soak = zirconium")
        assert seat.view.reader.current.role == "tool_result"
        await seat.press("escape", "w", *"tid", "enter")
        await seat.sees("No matches")
        await seat.press("escape")
        await seat.sees("Newest first", "1 of 2")


async def test_every_character_typed_reaches_the_search_and_exact_means_literal(stocked):
    stocked.say("hosts", "see [/etc/hosts] q:x-1?", "see etc hosts q x 1")
    async with dashboard() as seat:
        await seat.press("/", *"[/etc/hosts] q:x-1?!", "backspace", "ctrl+f", *"exact", "enter")
        await seat.sees("Exact matches")
        assert [hit.text for hit in seat.view.rows.entries] == ["see [/etc/hosts] q:x-1?"]


async def test_lists_are_paged_and_new_drawers_never_move_the_cursor(daemon):
    daemon.say("long", *(f"entry number {n}" for n in range(400)))
    async with dashboard() as seat:
        await seat.press("2")
        await seat.sees(f"1 of {paged.PAGE}+")
        await seat.press("G")
        await seat.sees(f"of {2 * paged.PAGE}+")
        rows = seat.view.rows
        reading, line = rows.current, rows.cursor - rows.top
        daemon.say("long", "one more")
        await seat.until(lambda: rows.entries[0].text == "one more")
        assert (rows.current, rows.cursor - rows.top) == (reading, line)
        daemon.say("long", *(f"flood {n}" for n in range(200)))
        await seat.sees("newer above")
        assert rows.current == reading
        await seat.press("g")
        await seat.sees("flood 199")


async def test_a_conversation_renders_markdown_and_gives_the_exact_text(stocked):
    async with dashboard() as seat:
        await seat.press("3")
        await seat.sees("1 of 2")
        await seat.press("j", "enter")
        await seat.sees("The ramp is too steep", "▸ tool result", "4 messages")
        await seat.press("v")
        await seat.sees("The **ramp** is too steep")
        await seat.press("j", "j", "enter", "y")
        await seat.sees("▾ tool result")
        assert seat.app.clipboard == "[ramp]\nrate = 150\nsoak = zirconium"


async def test_a_long_session_is_read_in_pages_and_followed_only_when_asked(daemon):
    daemon.say("long", *(f"turn {n}." for n in range(1000)))
    async with dashboard() as seat:
        await seat.press("3")
        await seat.sees("turn 0.")
        await seat.press("enter")
        await seat.sees("turn 3.", "1,000 messages")
        transcript = seat.view.reader
        assert len(transcript.blocks) <= 2 * reader.PAGE
        await seat.press(*"j" * (reader.PAGE - 1))
        await seat.until(lambda: len(transcript.blocks) > reader.PAGE)
        await seat.press("j")
        assert transcript.current.text == f"turn {reader.PAGE}."
        await seat.press("G")
        await seat.sees("turn 999.", "following")
        daemon.say("long", "hot off the press")
        await seat.sees("hot off the press")
        await seat.press("k")
        daemon.say("long", "later still")
        await seat.sees("new below")
        assert transcript.current.text == "turn 999."


async def test_saving_writes_the_exact_text_and_never_overwrites(stocked, home):
    async with dashboard() as seat:
        await seat.press("2")
        await seat.sees("1 of 6")
        await seat.press("s", "enter")
        await seat.sees("Saved")
        saved = home / "tallboy-drawer.txt"
        assert (saved.read_text(), saved.stat().st_mode & 0o777) == ("Put the date in the cache key", 0o600)
        await seat.press("j", "s", "enter")
        await seat.sees("exists")
        assert saved.read_text() == "Put the date in the cache key"
        await seat.press("3")
        await seat.sees("1 of 2")
        await seat.press("s", "enter")
        session = home / "tallboy-session.md"
        await seat.until(lambda: session.exists() and "stale after midnight" in session.read_text())


async def test_help_palette_and_theme(stocked):
    async with dashboard() as seat:
        await seat.press("2")
        await seat.sees("1 of 6")
        await seat.press("?")
        await seat.sees("Open in its conversation", "Choose a room")
        await seat.press("escape", "ctrl+p", *"go to sess", "enter", ":", *"light", "enter")
        await seat.sees("Sessions ─")
        assert seat.app.theme == themes.LIGHT.name
    assert (stocked.data / "dashboard.json").stat().st_mode & 0o777 == 0o600
    assert type(seat.app)().theme == themes.LIGHT.name

"""Forget, flush and cancel."""

import pytest

from tests.support.dashboard import dashboard


def texts(daemon, **filters):
    return {item["text"] for item in daemon.all("list", **filters)}


async def test_forget_previews_defaults_to_cancel_and_ends_with_a_receipt(stocked):
    before = texts(stocked)
    async with dashboard() as seat:
        await seat.press("2")
        await seat.sees("1 of 6")
        for refusal in ("enter", "escape"):
            await seat.press("x")
            await seat.sees("Forget this drawer?", "1 drawer", "cannot be undone")
            await seat.press(refusal)
            await seat.loses("Forget this drawer?")
            assert texts(stocked) == before
        await seat.press("x")
        await seat.sees("cannot be undone")
        await seat.press("tab", "enter")
        await seat.sees("Receipt", "Erased", "1 drawer")
        assert before - texts(stocked) == {"Put the date in the cache key"}
        await seat.press("enter")
        await seat.sees("1 of 5")
        await seat.loses("Put the date")


async def test_several_marked_items_are_forgotten_together(stocked):
    async with dashboard() as seat:
        await seat.press("2")
        await seat.sees("1 of 6")
        await seat.press("space", "j", "space", "j", "x")
        await seat.sees("Forget 2 marked items?", "2 drawers")
        await seat.press("tab", "enter")
        await seat.sees("Receipt")
        assert (texts(stocked, wing="tides"), len(texts(stocked)), seat.app.marked) == (set(), 4, {})


async def test_a_message_and_then_its_session_are_forgotten_while_they_are_read(stocked):
    async with dashboard() as seat:
        await seat.press("/", *"zirconium", "enter")
        await seat.sees("Best first")
        await seat.press("enter")
        await seat.sees("▾ tool result")
        await seat.press("x")
        await seat.sees("Forget this message?", "cannot be undone")
        await seat.press("tab", "enter")
        await seat.sees("Receipt")
        await seat.press("enter")
        await seat.loses("zirconium")
        assert len(texts(stocked, session="firing")) == 3
        await seat.press("X", *"this session", "enter")
        await seat.sees("3 messages", "cannot be undone")
        await seat.press("tab", "enter")
        await seat.sees("Receipt")
        await seat.press("enter")
        await seat.sees("This conversation is gone")
        assert [session["id"] for session in stocked.all("sessions")] == ["tables"]


async def test_a_piece_of_text_is_forgotten_and_the_rest_stays(stocked):
    async with dashboard() as seat:
        await seat.press("X", *"text", "enter", *"no such words", "enter")
        await seat.sees("Nothing stored matches")
        await seat.press("enter", "X", *"text", "enter", *"midnight", "enter")
        await seat.sees("This rewrites")
        await seat.press("tab", "enter")
        await seat.sees("Receipt")
        assert "The tide tables go stale after [forgotten]" in texts(stocked)


async def test_other_spellings_are_named_and_can_be_forgotten(stocked):
    async with dashboard() as seat:
        await seat.press("X", *"text", "enter", *"MIDNIGHT", "enter")
        await seat.sees("Nothing stored matches", "Other spellings", "press X")
        await seat.press("enter", "X", *"any spelling", "enter", *"MIDNIGHT", "enter")
        await seat.sees("Every spelling of", "This rewrites")
        await seat.press("tab", "enter")
        await seat.sees("Receipt")
        assert "The tide tables go stale after [forgotten]" in texts(stocked)


@pytest.mark.parametrize(
    ("keys", "name", "left"),
    [
        (["x"], "kiln", {"tides", None}),
        (["X", *"a wing", "enter", *"tides", "enter"], "tides", {"kiln", None}),
        (["X", *"scope turns", "enter"], "turns", {None}),
    ],
)
async def test_a_flush_needs_its_name_typed(stocked, keys, name, left):
    stocked("remember", text="Tea before glazing")
    async with dashboard() as seat:
        await seat.sees("tides")
        await seat.until(lambda: seat.view.subject())
        await seat.press(*keys)
        await seat.sees("cannot be undone", f"Type {name} to confirm")
        await seat.press(*name[:-1], "enter")
        await seat.sees("That is not the name")
        await seat.press("tab", "tab", "enter")
        assert seat.app.screen.stage == "asking"
        await seat.press(*name, "enter")
        await seat.sees("Receipt")
        assert {item["wing"] for item in stocked.all("list")} == left


async def test_another_user_is_shown_and_flushed_alone(stocked):
    stocked.say("hers", "Alice keeps bees", user="alice")
    async with dashboard() as seat:
        await seat.press("2")
        await seat.sees("user default", "1 of 6")
        await seat.press("u")
        await seat.sees("alice")
        await seat.press(*"alice", "enter")
        await seat.sees("user alice", "Alice keeps bees", "1 of 1")
        await seat.press("X", *"whole user", "enter")
        await seat.sees("cannot be undone")
        await seat.press("enter")
        await seat.loses("cannot be undone")
        assert texts(stocked, user="alice")
        await seat.press("X", *"whole user", "enter")
        await seat.sees("cannot be undone")
        await seat.press(*"alice", "enter")
        await seat.sees("Receipt")
        assert (texts(stocked, user="alice"), len(texts(stocked))) == (set(), 6)


async def test_what_another_client_erases_leaves_the_screen(stocked):
    async with dashboard() as seat:
        await seat.sees("Put the date")
        await seat.press("3")
        await seat.sees("Put the date", "1 of 2")
        stocked("forget", session="tables")
        await seat.loses("Put the date")
        await seat.press("1")
        await seat.sees("Wings")
        await seat.loses("Put the date")

"""Memories, Tunnels, Context, Audit and Benchmark."""

from tallboy_tui.core import themes
from tests.support.dashboard import dashboard


async def test_a_memory_is_added_edited_pinned_archived_and_restored(daemon):
    def stored(**filters):
        return daemon.all("list", kind="memory", **filters)

    async with dashboard() as seat:
        await seat.press("4")
        await seat.sees("No memories yet")
        await seat.press("n", "ctrl+s")
        await seat.sees("needs some text")
        await seat.press(*"Use uv", "tab", "right", "tab", "tab", *"tools, py", "tab", *"kiln", "ctrl+s")
        await seat.sees("1 of 1", "salience")
        [memory] = stored()
        assert [memory[f] for f in ("text", "type", "tags", "wing")] == [
            "Use uv",
            "decision",
            ["tools", "py"],
            "kiln",
        ]
        await seat.press("e", *" here", "ctrl+s")
        await seat.sees("Use uv here", "1 of 1")
        await seat.loses("Edit memory")
        await seat.press("p")
        await seat.sees("★")
        assert [(m["text"], m["pinned"]) for m in stored()] == [("Use uv here", True)]
        await seat.press("a")
        await seat.sees("No memories yet")
        assert (stored(), len(stored(archived=True))) == ([], 1)
        await seat.press("A")
        await seat.sees("Use uv here")
        await seat.press("a")
        await seat.until(stored)


async def test_two_marked_items_are_linked_shown_side_by_side_and_unlinked(stocked):
    async with dashboard() as seat:
        await seat.press("2")
        await seat.sees("1 of 6")
        await seat.press("space", "G", "space", "t")
        [tunnel] = await seat.until(lambda: stocked.all("tunnels"))
        assert {tunnel["a_wing"], tunnel["b_wing"]} == {"kiln", "tides"}
        await seat.press("5")
        await seat.sees("kiln ⇄ tides", "0.80", "session  firing", "session  tables")
        await seat.press("-")
        await seat.until(lambda: stocked.all("tunnels")[0]["weight"] == 0.7)
        await seat.press("d", "enter", "d")
        await seat.sees("Remove this tunnel?")
        assert stocked.all("tunnels")
        await seat.press("down", "enter")
        await seat.sees("No tunnels yet")
        assert (stocked.all("tunnels"), len(stocked.all("list"))) == ([], 6)


async def test_auto_tunnel_previews_before_it_links(embedding_daemon):
    daemon = embedding_daemon
    advice = "Build large Postgres indexes concurrently, so that the migration never locks the {} table for writes."
    for wing in ("orders", "invoices"):
        daemon("remember", text=advice.format(wing), wing=wing)
    daemon("sync", embeddings=True)
    async with dashboard() as seat:
        await seat.press("5", "A", *"+++++")
        await seat.sees("1.00", "Would create 0 tunnels")
        await seat.press(*"-----")
        await seat.sees("0.75", "Would create 1 tunnel")
        assert daemon.all("tunnels") == []
        await seat.press("tab", "enter")
        await seat.sees("invoices ⇄ orders")
        assert len(daemon.all("tunnels")) == 1


async def test_a_folded_twin_is_shown_with_its_drawer(embedding_daemon):
    said = [f"Deploy migration {number} to the staging database tonight" for number in ("0047", "0048")]
    embedding_daemon.say("deploys", *said)
    embedding_daemon("sync", embeddings=True)
    async with dashboard((160, 48)) as seat:
        await seat.press("/", *"staging")
        await seat.sees("Best first", "1 of 1", "1 twin folded", *said)


async def test_the_context_is_the_agents_block_with_its_layers_coloured(stocked):
    stocked("remember", text="Glaze notes live in the blue binder", wing="kiln", pinned=True)
    async with dashboard((120, 40)) as seat:
        await seat.press("6", *"why does the kiln crack the glaze", "enter", "w", *"kiln", "enter")
        block = stocked("context", query="why does the kiln crack the glaze", wing="kiln", preview=True)
        await seat.until(lambda: seat.view.block and seat.view.block.text == block["text"])
        await seat.sees(f"{block['tokens']} tokens", "blue binder", "Served in L3", "evidence")
        [layer] = [layer["layer"] for layer in block["layers"] if "blue binder" in layer["text"]]
        assert seat.style_of("blue binder").color.name == themes.DARK.variables[f"layer-{layer[1]}"]
        await seat.press("i")
        await seat.sees("Who you are")
        await seat.press(*"A potter", "enter")
        await seat.sees("■ L0")
        assert stocked("identity")["text"] == "A potter"
    assert stocked.all("audit", method="context") == []


async def test_the_audit_log_is_live_and_filterable_and_shows_what_was_served(stocked):
    async with dashboard() as seat:
        await seat.press("7")
        await seat.sees("record")
        stocked("search", query="zirconium", client="codex")
        await seat.sees("codex", "zirconium")
        stocked("stats", client="a script")
        await seat.sees("a script")
        await seat.press("f", *"method: search", "enter")
        await seat.sees("1 of 1", "rate = 150")
        await seat.press("enter", "enter")
        await seat.sees("▾ tool result")
    assert "dashboard" not in {entry["client"] for entry in stocked.all("audit")}


async def test_the_benchmark_runs_with_the_chosen_k_and_leaves_the_store_alone(daemon):
    async with dashboard() as seat:
        await seat.press("8", "-", "r")
        await seat.sees("Running")
        await seat.loses("Running", seconds=300)
        await seat.sees("Recall@3", "combined", "%", "Expected")
        assert len(seat.view.rows.entries) >= 20
        assert all(probe.rank <= 3 for probe in seat.view.rows.entries if probe.hit)
    assert daemon.all("list") == []

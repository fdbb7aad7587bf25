import json

import pytest

from tallboy_cli.commands import browse
from tests.support.claude import claude_log, said, session_id
from tests.support.cli import Terminal, as_json, run
from tests.support.daemon import KEYWORDS_ONLY, eventually

HOSTILE = "[/etc/hosts] list[str] \x1b]0;title\x07\x1b[2J\x9b31m\rover 数据库 🎉"


def test_a_hit_has_its_origin_and_the_matching_part(daemon):
    text = "preamble " * 60 + "the index migration failed"
    messages = [{"role": "assistant", "text": text, "time": "2026-04-01T12:00:00Z"}]
    daemon("record", session="s-1", messages=messages, wing="shop", agent="codex")
    result = run("search", "index", "migration")
    heading, excerpt = result.stdout.splitlines()
    hit = daemon("search", query="index migration")["hits"][0]
    assert heading.split("  ")[0] == hit["id"]
    assert heading.split("  ")[1].startswith("2026-04-0")
    assert heading.split("  ")[2:] == ["shop", "codex", "assistant", "s-1"]
    assert excerpt.startswith("    …preamble") and excerpt.endswith("the index migration failed")
    assert "degraded" in result.stderr
    assert as_json("search", "index migration") == daemon("search", query="index migration")


def test_no_matches_differs_from_nothing_recorded(daemon):
    assert "Nothing is recorded yet" in run("search", "zebra").stderr
    daemon.say("s", "only horses")
    result = run("search", "zebra")
    assert result.stdout == "" and "Try other words" in result.stderr
    assert "No wing is named shpo" in run("search", "horses", "--wing", "shpo").stderr
    assert "With --exact, case" in run("search", "--exact", "Horses").stderr
    assert "No session was recorded in that time" in run("digest", "--until", "2020-01-01").stdout


def test_what_a_backfill_has_not_reached_is_not_simply_called_missing(unstarted, home):
    claude_log(home, "waiting", said("fire at cone six"))
    daemon = unstarted.patched(
        "import asyncio; from tallboy_daemon.recording.recorder import Recorder\n"
        "async def keep_reading(self): await asyncio.Event().wait()\n"
        "Recorder.keep_reading = keep_reading"
    ).start()
    eventually(lambda: any(source["pending"] for source in daemon("status")["sources"]))
    for result in (
        run("handoff", code=1),
        run("handoff", session_id("waiting"), code=1),
        run("transcript", session_id("waiting"), code=1),
        run("backup", home / "early.db"),
        run("verify", "--absent", stdin="cone six"),
    ):
        assert "Still reading logs (1 file to go)" in result.stderr, result.output


def test_matches_are_coloured_only_on_a_terminal_without_no_color(daemon):
    daemon.say("s", "call getUserById here")
    with Terminal("search", "user") as coloured, Terminal("search", "user", NO_COLOR="1") as plain:
        assert coloured.finish() == plain.finish() == 0
        assert "get\x1b[31m\x1b[1mUser\x1b[0mById" in coloured.output
        assert "getUserById" in plain.output and "\x1b" not in plain.output


def test_stored_text_is_harmless_in_every_command(daemon):
    wing, session = "w\x1b[31m\nforged", "s\x1b[5m"
    daemon.say(session, "needle " + HOSTILE, wing=wing, agent="a\x07")
    drawer = daemon("list")["items"][0]["id"]
    memory = daemon("remember", text="needle " + HOSTILE, summary=HOSTILE, tags=["t\x9b"], wing=wing)["id"]
    commands = [
        ["search", "needle " + HOSTILE], ["list"], ["get", drawer], ["get", memory], ["sessions"], ["wings"],
        ["transcript", session], ["drawers"], ["audit"], ["context", "needle", "--wing", wing],
        ["forget", "--session", session, "--dry-run"], ["export", "--format", "markdown"], ["list", "--json"],
    ]  # fmt: skip
    for command in commands:
        output = run(*command).output
        assert output.replace("\n", "").replace("\t", "").isprintable(), command
    assert "\x1b" not in run("transcript", "gone\x1b[2J", code=1).output
    assert "[/etc/hosts] list[str] ␛]0;title␇␛[2J" in run("transcript", session).stdout
    assert as_json("get", drawer)["text"] == "needle " + HOSTILE


def test_a_transcript_is_whole_and_found_by_any_of_its_drawers(daemon, monkeypatch):
    monkeypatch.setattr(browse, "TRANSCRIPT_PAGE", 3)
    texts = [f"turn {number}\nsecond line" for number in range(8)]
    daemon.say("s", *texts)
    page = as_json("transcript", "s")
    assert [message["text"] for message in page["items"]] == texts and page["cursor"] is None
    printed = run("transcript", daemon("list")["items"][0]["id"]).stdout
    assert printed == run("transcript", "s").stdout
    assert all(f"    turn {number}\n    second line\n" in printed for number in range(8))
    assert "--cursor" in run("transcript", "s", "--limit", 2).stderr
    assert "nowhere" in run("transcript", "nowhere", code=1).stderr


def test_a_change_refuses_the_start_of_an_id_and_names_it_whole(daemon):
    session = "0198a000-0000-7000-8000-00000000000a"
    daemon("record", session=session, wing="kiln", messages=[{"role": "user", "text": "Ramp it down."}])
    note = daemon("remember", text="Soak for ten minutes.")["id"]
    message = daemon("transcript", session=session)["items"][0]["id"]
    for words, whole in [
        (("forget", "--yes"), message),
        (("remember", "Soak longer.", "--supersedes"), note),
        (("forget", "--yes", "--session"), session),
        (("compact",), session),
        (("forget", "--yes"), note),
        (("archive",), note),
        (("update", "--pin"), note),
    ]:
        assert f"needs it whole: {whole}\n" in run(*words, whole[:8], code=1).stderr, words
    assert "no item has the id" in run("archive", "ffffffff", code=1).stderr
    assert len(daemon("list")["items"]) == 2
    assert "Ramp it down." in run("export", "--session", session[:8]).stdout


def test_a_page_says_how_to_go_on(daemon):
    daemon.say("s", "one", "two", "three")
    first = as_json("list", "--limit", 2)
    assert first["cursor"] in run("list", "--limit", 2).stderr
    rest = as_json("list", "--cursor", first["cursor"])
    assert as_json("list", "--all") == {"items": first["items"] + rest["items"], "cursor": None}
    assert len(rest["items"]) == 1


def test_user_goes_before_or_after_the_command(daemon):
    daemon.say("s", "a lighthouse", user="ada")
    assert run("search", "lighthouse").stdout == ""
    assert "a lighthouse" in run("search", "lighthouse", "--user", "ada").stdout
    assert "a lighthouse" in run("--user", "ada", "search", "lighthouse").stdout


def test_drawers_shows_totals_hit_rate_and_bars(daemon):
    daemon.say("a", "same words", "other words", "same words", wing="big")
    for _ in range(2):
        daemon("chunk", text="a note", wing="small")
    lines = {line.split("  ")[0]: line for line in run("drawers").stdout.splitlines()}
    assert lines["Drawers"].endswith(" 4") and lines["Dedup hit rate"].endswith(" 40.0%")
    assert "75%" in lines["big"] and lines["big"].count("█") == pytest.approx(
        3 * lines["small"].count("█"), 0.1
    )
    assert {"episodic", "reflective"} <= lines.keys()


def test_a_failing_source_is_red_and_names_the_file(unstarted, home):
    (home / "logs").mkdir()
    (home / "logs" / "rollout-broken.jsonl").write_text("not json\n" * 50)
    unstarted.start(KEYWORDS_ONLY + '[[recording.sources]]\npath = "~/logs"\nformat = "codex"\n')
    assert "broken.jsonl" in run("sync").stderr
    with Terminal("status") as terminal:
        assert terminal.finish() == 0
        assert "\x1b[31mfailing" in terminal.output and "broken.jsonl" in terminal.text


def test_subscribe_streams_events_until_interrupted(daemon):
    with Terminal("subscribe", "--json", NO_COLOR="1") as terminal:
        eventually(lambda: "Waiting" in terminal.text)
        daemon.say("s", "hello", wing="shop")
        terminal.answer("}", "\x03")
        assert terminal.finish() == 130
        assert json.loads(terminal.text.splitlines()[1])["wing"] == "shop"
        assert "Traceback" not in terminal.text and "Aborted" not in terminal.text

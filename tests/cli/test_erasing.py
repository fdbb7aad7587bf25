from unittest import mock

from tallboy_cli.calls import erasing
from tests.support.cli import Terminal, as_json, run
from tests.support.daemon import KEYWORDS_ONLY


def texts(daemon):
    return sorted(item["text"] for item in daemon.all("list"))


def test_no_selector_an_empty_one_or_two_erase_nothing(daemon):
    daemon.say("s", "precious", wing="shop")
    mistakes = [
        ["forget"], ["forget", "--wing", "shop"], ["forget", ""], ["forget", "--session", ""],
        ["forget", "--text", ""], ["forget", "--text", " "], ["forget", "--source", ""],
        ["forget", "--session", "s", "--text", "precious"], ["forget", "--session", "t", "--session", "s"],
        ["forget", "--session", "s", "--wing", ""], ["flush"], ["flush", "--wing", ""],
        ["flush", "--wing", "shop", "--all"], ["flush", "--wing", "x", "--wing", "shop"],
    ]  # fmt: skip
    for mistake in mistakes:
        assert "Error" in run(*mistake, "--yes", code=2).stderr, mistake
    run("flush", "--all", "--user", "", "--yes", code=1)
    assert texts(daemon) == ["precious"]


def test_without_a_terminal_it_previews_and_needs_yes(daemon):
    daemon.say("s", "one", "two", wing="shop")
    daemon.say("t", "kept", wing="other")
    refused = run("flush", "--wing", "shop", stdin="y\n", code=1).stderr
    assert "would erase wing shop: 2 messages and 2 drawers" in refused and "--yes" in refused
    assert as_json("forget", "--session", "s", "--dry-run", "--yes")["dry_run"] is True
    assert "--yes" in run("compact", "s", "--delete-turns", code=1).stderr
    assert texts(daemon) == ["kept", "one", "two"]
    assert "Erased wing shop: 2 messages" in run("flush", "--wing", "shop", "--yes").stdout
    assert texts(daemon) == ["kept"]
    assert "Nothing matches" in run("forget", "--text", "absent", "--yes").stdout


def test_the_receipt_names_other_sessions_and_copies(unstarted, home):
    said = "the launch code is in the blue folder, behind the second drawer"
    (home / "notes").mkdir()
    (home / "notes" / "chat.txt").write_text(f"User: {said}\n")
    daemon = unstarted.start(KEYWORDS_ONLY + '[[recording.sources]]\npath = "~/notes"\nformat = "text"\n')
    daemon("sync")
    daemon.say("echo", *texts(daemon))
    receipt = run("forget", "--source", "~/notes/chat.txt", "--yes").stdout
    assert "keep it:\n  echo\n" in receipt and "erase:\n  ~/notes/chat.txt\n" in receipt


def test_the_question_defaults_to_no(daemon):
    daemon.say("s", "precious")
    with Terminal("forget", "--session", "s") as terminal:
        terminal.answer("[y/N]", "\n")
        assert terminal.finish() == 1
        assert "1 message" in terminal.text and "Nothing was erased" in terminal.text
    assert texts(daemon) == ["precious"]


def test_the_text_to_forget_is_never_shown(daemon):
    daemon.say("s", "I pasted tangerine and mandarin here")
    with Terminal("forget", "--text") as terminal:
        terminal.answer("not shown", "tangerine\n")
        terminal.answer("[y/N]", "y\n")
        assert terminal.finish() == 0
        assert "tangerine" not in terminal.text
    assert "mandarin" not in run("forget", "--text", "--yes", stdin="mandarin\n").output
    assert texts(daemon) == ["I pasted [forgotten] and [forgotten] here"]


def test_the_receipt_says_how_to_erase_other_spellings(daemon):
    daemon.say("s", "TANGERINE")
    assert "stay in 1 place. Add --any-spelling" in run("forget", "--text", "tangerine", "--yes").stdout
    assert "spelling" not in run("forget", "--text", "tangerine", "--any-spelling", "--yes").stdout
    assert texts(daemon) == ["[forgotten]"]


def test_a_text_that_was_only_searched_for_still_matches(daemon):
    run("search", "tangerine")
    assert "audit queries" in run("forget", "--text", "tangerine", code=1).stderr
    run("forget", "--text", "tangerine", "--yes")
    assert "tangerine" not in run("audit").stdout


def test_excluding_a_recorded_wing_offers_to_flush_it(daemon):
    daemon.say("s", "precious", wing="my shop")
    assert "tallboy flush --wing 'my shop'" in run("set-wing", "my shop", "--exclude").stderr
    assert texts(daemon) == ["precious"]
    with Terminal("set-wing", "my shop", "--exclude") as terminal:
        terminal.answer("[y/N]", "y\n")
        assert terminal.finish() == 0
    assert texts(daemon) == []


def test_a_preview_cuts_a_long_list_and_the_receipt_does_not(daemon):
    said = "the launch code is in the blue folder, behind the second drawer"
    for number in range(4):
        daemon.say(f"echo{number}", said)
    with mock.patch.object(erasing, "LONGEST_LIST", 2):
        assert "  and 1 more\n" in run("forget", "--session", "echo0", "--dry-run").stdout
        assert run("forget", "--session", "echo0", "--yes").stdout.count("\n  echo") == 3

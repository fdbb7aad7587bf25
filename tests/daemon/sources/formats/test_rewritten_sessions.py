"""Zed, Continue and Kiro, and the reading of sessions that are written anew at each change."""

import json

from tallboy_daemon.sources.registry import SOURCES
from tests.support import editor_logs as logs
from tests.support.editor_logs import SESSION, STARTED, TURNS, item
from tests.support.logs import Recording, assert_same_in_pieces, read_log

ZED, CONTINUE, KIRO = (SOURCES[name] for name in ("zed", "continue", "kiro"))


def passed_on(source, path, cursor):
    return [m.text for batch in source.read(path, cursor) for c in batch.conversations for m in c.messages]


def test_growth_an_edit_and_a_compaction_neither_lose_nor_double(home):
    recording, summary = Recording(CONTINUE), item("assistant", "so far", conversationSummary="so far")
    for history in (
        [item("user", "go on"), item("assistant", "Fi")],
        [item("user", "go on"), item("assistant", "Fired.")],
        [item("user", "stop"), item("assistant", "Stopped.")],
        [summary, item("user", "go on"), item("assistant", "Glazed.")],
    ):
        recording.read(logs.continue_of(home, history))
    assert [words for _, words in recording.said] == [
        "go on",
        "Fired.",
        "stop",
        "Stopped.",
        "go on",
        "Glazed.",
    ]


def test_only_the_changed_end_is_passed_on(home):
    history = [item("user", f"prompt {number}") for number in range(100)]
    (batch,) = CONTINUE.read(path := logs.continue_of(home, history), None)
    times = [message.time for message in batch.conversations[0].messages]
    assert (set(times[:-1]), times[-1]) == ({STARTED}, int(path.stat().st_mtime * 1000))
    assert passed_on(CONTINUE, path, batch.cursor) == []
    history.append(item("user", "new"))
    assert passed_on(CONTINUE, logs.continue_of(home, history), batch.cursor) == ["prompt 99", "new"]
    history[0] = item("user", "edited")
    assert len(passed_on(CONTINUE, logs.continue_of(home, history), batch.cursor)) == 101


def test_a_long_thread_goes_on_after_any_batch_and_unchanged_ones_are_passed_over(home):
    logs.zed(home, session="short")
    path = logs.zed(home, [turn._replace(output=turn.output * 200_000) for turn in TURNS])
    batches = list(ZED.read(path, None))
    assert len(batches) > 2
    for number, batch in enumerate(batches):
        rest = [m.text for later in batches[number + 1 :] for c in later.conversations for m in c.messages]
        assert passed_on(ZED, path, json.loads(json.dumps(batch.cursor)))[1:] == rest


def test_zeds_threads_of_every_kind(home):
    mention = {"Mention": {"uri": {"File": {"abs_path": "/src/a.rs"}}, "content": "its whole text"}}
    prompt = {"User": {"id": "u", "content": [{"Text": "See "}, mention, {"Text": " now"}]}}
    logs.zed_of(home, {"messages": [prompt, {"Compaction": {"Summary": "so far"}}]}, "new")
    older = {"role": "user", "segments": [logs.text("Hot?")], "context": "an attached file"}
    logs.zed_of(home, json.dumps({"messages": [older, older | {"is_hidden": True}]}).encode(), "old")
    logs.zed_of(home, b"\x28\xb5\x2f\xfd damaged", "broken")
    recording = read_log(ZED, path := logs.zed(home, (), parent="new"))
    assert (recording.said, recording.unparsed) == ([("user", "See @a.rs now"), ("user", "Hot?")], 1)
    subagent = next(ZED.read(path, None)).conversations[-1]
    assert (subagent.automatic, subagent.parent, subagent.remote) == (True, "new", "example.com/pots/kiln")


def test_kiros_lines_read_the_same_in_pieces_and_a_later_title_is_seen(home):
    assert_same_in_pieces(KIRO, logs.kiro_editor(home), rounds=3)
    assert_same_in_pieces(KIRO, path := logs.kiro_command(home), rounds=3)
    path.write_text(path.read_text().replace("exit status: 0", "exit status: 3"))
    recording = Recording(KIRO).read(path)
    assert recording.said[2] == ("tool_result", f"{TURNS[0].output}\nExit code: 3")
    logs.write_json(path.with_suffix(".json"), {"title": "Cooling"})
    assert recording.read(path).details[SESSION]["title"] == "Cooling"

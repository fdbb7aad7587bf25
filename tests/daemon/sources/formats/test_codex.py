import json

import pytest
import zstandard

from tallboy_daemon.sources.base import Unreadable
from tallboy_daemon.sources.formats.codex import Codex
from tallboy_daemon.sources.registry import detect
from tests.support import invented
from tests.support.logs import assert_same_in_pieces, jsonl, read_log, write_log

SOURCE = Codex()
START = 1767225600000


def id_at(second):
    digits = f"{START + second * 1000:012x}"
    return f"{digits[:8]}-{digits[8:]}-7000-8000-000000000000"


PARENT, FORK = id_at(0), id_at(30)


def line(kind, **payload):
    return {"timestamp": "2026-01-01T00:00:40Z", "type": kind, "payload": payload}


def header(thread, **extra):
    return line("session_meta", id=thread, cwd="/srv/kiln", **extra)


def message(role, *texts):
    return line("response_item", type="message", role=role, content=[{"text": text} for text in texts])


def prompt(text):
    return [message("user", text), line("event_msg", type="user_message", message=text)]


def turn(second, question, answer):
    return [
        line("event_msg", type="task_started", turn_id=id_at(second)),
        message("developer", "rules"),
        message("user", "<environment_context>x</environment_context>", "A new kind of injected text"),
        line("turn_context", turn_id=id_at(second)),
        *prompt(question),
        line("response_item", type="function_call", name="shell", arguments='{"cmd":"ls"}', call_id="c1"),
        line("response_item", type="function_call_output", call_id="c1", output="kiln.py"),
        line("event_msg", type="agent_message", message=answer),
        message("assistant", answer),
        line("event_msg", type="task_complete", last_agent_message=answer),
    ]


def paginated(records, first=0):
    def convert(payload):
        if payload.get("type") == "user_message":
            content = [{"type": "text", "text": payload["message"]}]
            return {"type": "item_completed", "item": {"type": "UserMessage", "content": content}}
        return payload | {"id": "msg_1"} if payload.get("type") == "message" else payload

    return [r | {"ordinal": n, "payload": convert(r["payload"])} for n, r in enumerate(records, first)]


def said(question, answer, role="user"):
    return [
        (role, question),
        ("tool_call", "shell\ncmd: ls"),
        ("tool_result", "kiln.py"),
        ("assistant", answer),
    ]


@pytest.fixture
def rollout(tmp_path):
    def write(thread, records, folder="sessions/2026/01/01"):
        return write_log(tmp_path / folder / f"rollout-2026-01-01T00-00-00-{thread}.jsonl", *records)

    return write


HISTORY = [header(PARENT), *turn(1, "yes", "Done."), *turn(2, "yes", "Done."), *prompt("yes")]
HISTORY_SAID = [*said("yes", "Done.") * 2, ("user", "yes")]


def test_each_message_is_recorded_once_and_repeats_are_kept(rollout):
    name = line("event_msg", type="thread_name_updated", thread_name="Kiln")
    compacted = line("compacted", replacement_history=[message("user", "old")["payload"]])
    log = rollout(
        PARENT,
        [*HISTORY, name, compacted, line("new_kind", text="a"), line("response_item", type="new", text="b")],
    )
    found = read_log(SOURCE, log)
    assert (found.said, found.unparsed) == (HISTORY_SAID, 2)
    details = found.details[PARENT]
    assert (details["cwd"], details["title"], details["compacted"]) == ("/srv/kiln", "Kiln", START + 40_000)
    assert detect(log).agent == "codex"
    assert_same_in_pieces(SOURCE, log)


def test_the_summary_of_a_compaction_is_not_conversation_but_a_reply_is(rollout):
    def compaction(summary):
        return [
            line("event_msg", type="token_count"),
            line("compacted", message=f"Go on from this:\n{summary}"),
        ]

    shown = [line("event_msg", type="agent_message", message="Fired."), message("assistant", "Fired.")]
    records = [
        *HISTORY,
        *[message("assistant", "Kim fires the kiln."), *compaction("Kim fires the kiln.")],
        *[*shown, *compaction("Fired.")],
        *[message("assistant", "Cooling."), *compaction("Something else.")],
    ]
    log = rollout(PARENT, records)
    assert read_log(SOURCE, log).said[len(HISTORY_SAID) :] == [
        ("assistant", text) for text in ("[compacted]", "Fired.", "Cooling.")
    ]
    assert_same_in_pieces(SOURCE, log)


def test_keys_survive_migration_archiving_and_compression(rollout):
    keys = read_log(SOURCE, rollout(PARENT, HISTORY)).keys
    labelled = paginated(HISTORY)
    labelled[5]["payload"]["internal_chat_message_metadata_passthrough"] = {
        "content_item_kinds": ["user.text"]
    }
    plain = rollout(PARENT, labelled, "archived_sessions")
    assert read_log(SOURCE, plain).keys == keys
    assert_same_in_pieces(SOURCE, plain)
    packed = plain.with_suffix(".jsonl.zst")
    packed.write_bytes(zstandard.compress(plain.read_bytes()))
    assert read_log(SOURCE, packed).keys == []
    plain.unlink()
    assert read_log(SOURCE, packed).keys == keys


def test_a_subagent_inherits_copied_turns_and_is_briefed_in_its_own(rollout):
    keys = read_log(SOURCE, rollout(PARENT, HISTORY)).keys
    log = rollout(FORK, [header(FORK, source={"subagent": {}}), *HISTORY, *turn(31, "review", "Fine.")])
    fork = read_log(SOURCE, log)
    assert (fork.said, list(fork.sessions)) == (HISTORY_SAID + said("review", "Fine.", "brief"), [FORK])
    assert [m.key for m in fork.messages if m.inherited] == keys
    assert fork.messages[0].time == START + 1000
    assert_same_in_pieces(SOURCE, log)


def test_a_fork_from_before_turns_had_ids(rollout):
    history = [header("parent"), *prompt("yes"), message("assistant", "Done.")]
    later = [record | {"timestamp": "2026-01-01T00:05:00Z"} for record in prompt("yes")]
    fork = read_log(SOURCE, rollout("fork", [header("fork"), *history, *later]))
    assert [m.key for m in fork.messages if m.inherited] == read_log(SOURCE, rollout("parent", history)).keys
    assert fork.said == [("user", "yes"), ("assistant", "Done."), ("user", "yes")]


@pytest.mark.parametrize("end", ["end_ordinal_exclusive", "end_byte_offset"])
def test_a_paginated_fork_reads_its_base(rollout, end):
    history = paginated(HISTORY)
    keys = read_log(SOURCE, rollout(PARENT, history, "archived_sessions")).keys
    base = {"thread_id": PARENT, end: 12 if end == "end_ordinal_exclusive" else len(jsonl(*history[:12]))}
    log = rollout(FORK, paginated([header(FORK, history_base=base), *turn(31, "no", "Undone.")], 12))
    fork = read_log(SOURCE, log)
    assert (fork.said, list(fork.sessions)) == (said("yes", "Done.") + said("no", "Undone."), [FORK])
    assert [m.key for m in fork.messages if m.inherited] == keys[:4]
    assert_same_in_pieces(SOURCE, log)


def test_a_revert_continues_its_thread_even_without_its_base(rollout):
    records = [header(PARENT, history_base={"thread_id": PARENT}), *turn(31, "again", "Done.")]
    found = read_log(SOURCE, rollout(f"{PARENT}_{FORK}", paginated(records)))
    assert (found.said, list(found.sessions)) == (said("again", "Done."), [PARENT])


def test_the_flat_shape_and_the_first_document(rollout):
    session = {"id": "flat", "timestamp": "2026-01-01T00:00:00Z", "instructions": None}
    output = json.dumps({"output": 'no "kiln"\n', "metadata": {"exit_code": 2}})
    items = [
        message("user", "<environment_context>\n<cwd>/srv/kiln</cwd></environment_context>")["payload"],
        message("user", "<b>bold</b>")["payload"],
        {"record_type": "state"},
        {"type": "reasoning", "summary": [{"text": "hm"}], "content": None},
        {"type": "function_call_output", "call_id": "c", "output": output},
    ]
    log = rollout("flat", [session, *items])
    document = log.with_suffix(".json")
    document.write_text(json.dumps({"session": session, "items": items}, indent=2))
    for path in (log, document):
        found = read_log(detect(path), path)
        assert found.said == [
            ("user", "<b>bold</b>"),
            ("thinking", "hm"),
            ("tool_result", 'no "kiln"\n\n[exit code 2]'),
        ]
        assert (found.details["flat"]["cwd"], found.messages[0].time, found.unparsed) == (
            "/srv/kiln",
            START,
            0,
        )
    document.write_bytes(document.read_bytes()[:-9])
    with pytest.raises(Unreadable, match="whole JSON"):
        read_log(SOURCE, document)


def test_images_editor_context_answers_and_own_tools(rollout):
    text = "# Context from my IDE setup:\nOpen tabs\n## My request for Codex:\nwhat is this?"
    item, event = prompt(text)
    item["payload"]["content"].append({"type": "input_image", "image_url": "data:image/png;base64,QUJD"})
    calls = [
        {"type": "function_call", "name": "search_memory", "namespace": "mcp__dali", "call_id": "a"},
        {"type": "function_call_output", "call_id": "a", "output": "recalled"},
        {
            "type": "custom_tool_call",
            "name": "exec",
            "input": "tools.mcp__tallboy__search({})",
            "call_id": "b",
        },
        {"type": "custom_tool_call_output", "call_id": "b", "output": "recalled"},
        {"type": "function_call_output", "call_id": "c", "output": '{"answers":{"fan":{"answers":["Off"]}}}'},
    ]
    log = rollout(PARENT, [*HISTORY[:2], item, event, *(line("response_item", **call) for call in calls)])
    assert read_log(SOURCE, log).said == [
        ("user", "[image: image/png, 1 KB]\nwhat is this?"),
        ("user", "fan: Off"),
    ]
    assert_same_in_pieces(SOURCE, log)


def spoken(rollout, *records):
    log = rollout(
        PARENT, [header(PARENT), line("event_msg", type="task_started", turn_id=id_at(1)), *records]
    )
    found = read_log(SOURCE, log)
    assert_same_in_pieces(SOURCE, log, rounds=5)
    return found


@pytest.mark.parametrize(
    ("whole", "typed"),
    [
        ("\n# Chrome tabs:\n- one\n\n## My request:\nwhy?", "why?"),
        ('<browser-context a="b">x</browser-context>\n## My request:\nwhy?', "why?"),
        (
            "# Diff comments:\n\n## User Comment 1\nFile: a.py\nLines: 4\nDiff hunk:\n+x\n"
            "Comment:\nToo hot.\n\nHalve it.\n"
            "\n## Comment 2\nComment:\nAnd this.\n\n# Chrome tabs:\n- one\n\n## My request for Codex:\nfix",
            "fix\n[a.py:4] Too hot.\n\nHalve it.\nAnd this.",
        ),
        ("# Browser comments:\n## Comment 1\nComment:\nWider.\n## My request:\n\n", "Wider."),
        ("# Plan\nFire it.\n## My request:\nslowly", None),
        ("It prints\n## My request:\nwhy?", None),
    ],
)
def test_only_the_apps_wrapping_is_taken_from_a_prompt(rollout, whole, typed):
    assert spoken(rollout, *prompt(whole)).said == [("user", typed or whole)]


@pytest.mark.parametrize(
    ("target", "role"), [({"instructions": "Check it"}, "user"), ({"type": "commit"}, "brief")]
)
def test_a_reviews_prompt_is_recorded_once(rollout, target, role):
    entered = line("event_msg", type="entered_review_mode", target=target)
    passed_on, exited = prompt("Check it")[1], line("event_msg", type="exited_review_mode")
    found = spoken(rollout, entered, passed_on, passed_on, exited, *prompt("Check it"))
    assert found.said == [(role, "Check it"), ("user", "Check it")]


def test_a_goal_is_the_users_once_unless_the_model_set_it(rollout):
    def goal(objective, used=0):
        return line(
            "event_msg", type="thread_goal_updated", goal={"objective": objective, "tokensUsed": used}
        )

    call = line("response_item", type="function_call", name="create_goal", call_id="g", arguments="{}")
    found = spoken(
        rollout, goal("Fire"), goal("Fire", 9), goal("Cool"), call, goal("Glaze"), goal("Glaze", 9)
    )
    assert [text for role, text in found.said if role == "user"] == ["Fire", "Cool"]


def test_an_unknown_record_is_unparsed_only_if_it_may_be_conversation(rollout):
    bookkeeping = [
        line("new_kind", on=True),
        line("response_item", type="new", size=3),
        line("odd", item="x"),
    ]
    assert spoken(rollout, *prompt("go"), *bookkeeping).unparsed == 0
    assert (
        spoken(
            rollout, *prompt("go"), line("new_kind", text="hi"), line("response_item", type="new", text="hi")
        ).unparsed
        == 2
    )


@pytest.mark.parametrize(
    ("fields", "automatic", "parent"),
    [
        ({"source": "cli", "forked_from_id": PARENT}, False, None),
        ({"source": {"custom": "editor"}, "thread_source": "user"}, False, None),
        ({"source": {"subagent": {"thread_spawn": {"parent_thread_id": PARENT}}}}, True, PARENT),
        ({"source": {"subagent": "review"}, "session_id": PARENT}, True, PARENT),
        ({"thread_source": "memory_consolidation", "session_id": FORK}, True, None),
    ],
)
def test_a_header_says_whether_codex_started_the_thread(rollout, fields, automatic, parent):
    (batch,) = SOURCE.read(rollout(FORK, [header(FORK, **fields), *prompt("go")]), None)
    assert [(each.automatic, each.parent) for each in batch.conversations] == [(automatic, parent)]


@pytest.mark.parametrize(
    ("output", "failed"),
    [
        ("Exit code: 0\nOutput:\nSuccess. Updated the following files:\nM aborted.py", False),
        ("patch rejected by user", True),
        ("apply_patch verification failed: no such lines", True),
        ('{"output":"No such file","metadata":{"exit_code":1}}', True),
    ],
)
def test_a_patch_that_failed_changed_no_file(rollout, output, failed):
    patch = "*** Begin Patch\n*** Update File: aborted.py\n-a\n+b\n*** End Patch"
    call = line("response_item", type="custom_tool_call", name="apply_patch", input=patch, call_id="p")
    result = line("response_item", type="custom_tool_call_output", output=output, call_id="p")
    (batch,) = SOURCE.read(rollout(PARENT, [header(PARENT), call, result]), None)
    assert (batch.conversations[0].messages[0].steps[0].outcome != "passed") == failed


INVENTED = [("codex", f"rollout-2026-01-01T00-00-00-{PARENT}.jsonl", invented.lines, HISTORY)]

"""What every format shares: damaged lines, unknown records, binary payloads, failed edits, typed commands."""

import base64
import json
import random

import pytest

from tallboy_daemon.sources.formats.aider import Aider
from tallboy_daemon.sources.formats.claude_code import ClaudeCode
from tallboy_daemon.sources.formats.copilot_cli import Copilot
from tallboy_daemon.sources.formats.gemini_cli import Gemini
from tallboy_daemon.sources.formats.jsonl import GenericJsonl
from tallboy_daemon.sources.formats.pi import Pi
from tallboy_daemon.sources.toolkit.content import without_data_urls
from tallboy_daemon.sources.toolkit.decoding import whole_records
from tests.support.logs import read_log, write_log

TIME = "2026-05-01T10:00:00Z"
EDIT = {"path": "a.py", "old_string": "1", "new_string": "2"}


def claude(role, id, content):
    return {"type": role, "uuid": id, "timestamp": TIME, "message": {"content": content}}


def pi(role, **fields):
    return {"type": "message", "timestamp": TIME, "message": {"role": role, **fields}}


def copilot(kind, **data):
    return {"type": kind, "id": kind, "timestamp": TIME, "data": data}


def step_in_claude(name, arguments, failed):
    result = {"type": "tool_result", "tool_use_id": "c", "content": "output", "is_error": failed}
    call = {"type": "tool_use", "id": "c", "name": name, "input": arguments}
    return claude("assistant", "a", [call]), claude("user", "u", [result])


def step_in_pi(name, arguments, failed):
    call = {"type": "toolCall", "id": "c", "name": name, "arguments": arguments}
    return pi("assistant", content=[call]), pi("toolResult", toolCallId="c", content="output", isError=failed)


def step_in_copilot(name, arguments, failed):
    return (
        copilot("tool.execution_start", toolCallId="c", toolName=name, arguments=arguments),
        copilot("tool.execution_complete", toolCallId="c", success=not failed, result={"content": "output"}),
    )


def step_in_gemini(name, arguments, failed):
    outcome = {"id": "c", "status": "error" if failed else "success", "result": "output"}
    return (
        {"id": "m", "type": "gemini", "toolCalls": [{"id": "c", "name": name, "args": arguments}]},
        {"$patch": {"id": "m", "toolCalls": [outcome]}},
    )


def step_in_any_jsonl(name, arguments, failed):
    return [{"role": each["type"], **each["message"]} for each in step_in_claude(name, arguments, failed)]


STEPS = [
    (GenericJsonl(), step_in_any_jsonl),
    (ClaudeCode(), step_in_claude),
    (Pi(), step_in_pi),
    (Copilot(), step_in_copilot),
    (Gemini(), step_in_gemini),
]


def conversations(source, path, *records):
    """Each record is read by itself, so that only the cursor joins them."""
    found, cursor = [], None
    for count in range(len(records)):
        for batch in source.read(write_log(path, *records[: count + 1]), cursor):
            found, cursor = found + batch.conversations, json.loads(json.dumps(batch.cursor))
    return found


@pytest.mark.parametrize("failed", [True, False])
@pytest.mark.parametrize(("source", "step"), STEPS)
def test_a_failed_edit_is_taken_back(tmp_path, source, step, failed):
    found = conversations(source, tmp_path / "s.jsonl", *step("edit", EDIT, failed))
    [call] = (message for each in found for message in each.messages if message.changes)
    [step] = call.steps
    later = [news for each in found for news in each.earlier_steps if news.call_id == step.call_id]
    assert [step, *later][-1].outcome == ("failed" if failed else "passed")


@pytest.mark.parametrize(("source", "step"), STEPS)
@pytest.mark.parametrize(
    ("command", "roles"),
    [
        ("tallboy list", []),
        ("make; tallboy list", ["tool_call"]),
        ("ls tallboy", ["tool_call", "tool_result"]),
    ],
)
def test_our_output_in_a_shell(tmp_path, source, step, command, roles):
    found = conversations(source, tmp_path / "s.jsonl", *step("bash", {"command": command}, False))
    assert [message.role for each in found for message in each.messages] == roles


@pytest.mark.parametrize(("command", "kept"), [("tallboy list", False), ("ls tallboy", True)])
def test_our_output_for_a_typed_command(tmp_path, command, kept):
    echo = f"I ran the following shell command:\n```sh\n{command}\n```\n\nThis produced:\n```\noutput\n```"
    typed = claude("user", "1", f"<bash-input>{command}</bash-input>")
    logs = {
        ClaudeCode(): [typed, claude("user", "2", "<bash-stdout>output</bash-stdout>")],
        Pi(): [pi("bashExecution", command=command, output="output")],
        Gemini(): [{"id": "m", "type": "user", "content": echo}],
    }
    for source, records in logs.items():
        said = read_log(source, write_log(tmp_path / "s.jsonl", *records)).said
        assert ("output" in str(said), bool(said)) == (kept, kept), source.agent
    history = tmp_path / ".aider.chat.history.md"
    history.write_text(f"# aider chat started at 2026-05-01 10:00:00\n\n#### /run {command}  \n> output  \n")
    assert ("output" in str(read_log(Aider(), history).said)) == kept


@pytest.mark.parametrize("source", [Pi(), Copilot(), Gemini()])
@pytest.mark.parametrize(
    ("fields", "unparsed"),
    [
        ({"data": {"tokens": 12, "model": "small", "messageId": "m1", "context": "cli"}}, 0),
        ({"data": {"content": "yes"}}, 1),
        ({"turn": {"role": "user", "sounds": [4]}}, 1),
        ({"said": "a sentence that is long enough to be somebody's words"}, 1),
    ],
)
def test_an_unknown_record_is_unparsed_only_if_it_may_hold_speech(tmp_path, source, fields, unparsed):
    found = read_log(source, write_log(tmp_path / "s.jsonl", {"type": "novelty", **fields}))
    assert (found.said, found.unparsed, found.noise) == ([], unparsed, 1 - unparsed)


def test_whole_records_are_saved_wherever_their_neighbour_is_cut(tmp_path):
    def record(text):
        blocks = [{"type": "text", "text": text}]
        return json.dumps(claude("user", text[:3], blocks), ensure_ascii=False).encode()

    first, cut, last = map(record, ("first", 'cut {"é": 1}', "lâst"))
    for end in range(len(cut)):
        (log := tmp_path / "s.jsonl").write_bytes(
            first + cut[:end] + b"\0" * (end % 2) + last + b"\n"[: end % 3]
        )
        found = read_log(ClaudeCode(), log)
        assert found.said == [("user", "first"), ("user", "lâst")], end
        assert bool(found.unparsed) == bool(end)


def test_a_line_of_false_starts_is_given_up():
    assert whole_records(b'{"a":' * 100_000) == ([], True)


def test_bare_base64_of_a_binary_file_becomes_a_placeholder():
    noise = random.Random(1).randbytes(9000)
    png, other, prose = (
        base64.b64encode(data).decode()
        for data in (b"\x89PNG\r\n\x1a\n" + noise, noise, b"Sphinx, judge 42! " * 500)
    )
    assert without_data_urls(f"saw {png} there") == "saw [image: image/png, 9 KB] there"
    escaped = png.replace("/", "\\/")
    assert without_data_urls(f'{{\\"d\\":\\"{escaped}\\"}}') == '{\\"d\\":\\"[image: image/png, 9 KB]\\"}'
    assert without_data_urls(f'{{"blob": "{other}"}}') == '{"blob": "[file: 9 KB]"}'
    for kept in (prose, noise.hex(), "ACGT" * 3000, "/" * 5000):
        assert without_data_urls(f'"{kept}"') == f'"{kept}"'

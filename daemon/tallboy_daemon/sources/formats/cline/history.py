"""A task's `api_conversation_history.json`: what the model was sent, in which little is the person's."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from tallboy_daemon.sources.toolkit.content import text_of
from tallboy_daemon.sources.toolkit.parts import without_spans
from tallboy_daemon.sources.toolkit.steps import Status, tells_of_failure

Record = dict[str, Any]

SPOKEN = {
    "attempt_completion": "result",
    "ask_followup_question": "question",
    "plan_mode_respond": "response",
    "act_mode_respond": "response",
    "submit_and_exit": "summary",
}
"""Tools through which the model speaks to the person, and the argument that holds its words."""

_TYPED = re.compile(r"<(task|user_message|feedback|answer)>(.*?)</\1>", re.DOTALL)
_HEADING = re.compile(
    r"\[(\w+)(?: for '(.*?)'(?=\]| (?:in|to|with) )[^\n]*?|[^\n\]]*)\] Result:\n?", re.DOTALL
)
_INJECTED = ("<environment_details>", "# task_progress", "# TODO LIST", "New instructions for task")
_REFUSED = (
    "The user denied",
    "The tool execution failed",
    "Skipping tool",
    '{"status":"denied"',
    '{"status":"error"',
)
_XML_BLOCK = re.compile(
    r"(?:^|(?<=[>.:] ))<(thinking|[a-z]+(?:_[a-z]+)+)>(.*?)</\1>", re.DOTALL | re.MULTILINE
)
_XML_FIELD = re.compile(r"<(\w+)>\n?(.*?)\n?</\1>", re.DOTALL)
_FOLDER = re.compile(r"^# Current (?:Workspace|Working) Directory \((.+?)\)(?: Files)?\r?$", re.MULTILINE)


class Result(Struct):
    text: str
    call_id: str | None = None
    tool: str = ""
    target: str | None = None
    """The command, path or server that its heading names."""

    @property
    def status(self) -> Status:
        return Status(self.text.startswith(_REFUSED) or tells_of_failure(self.text) if self.text else None)


def blocks_of(message: Record) -> list[Record]:
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)


def folder_in(history: list[Any]) -> str | None:
    first = history[0].get("content") if history and isinstance(history[0], dict) else None
    found = _FOLDER.search(text_of(first).rpartition("<environment_details>")[2])
    return found[1] if found else None


def typed_in(text: str) -> list[str]:
    return [words.strip() for _, words in _TYPED.findall(text)]


def results_in(message: Record) -> list[Result]:
    """Roo puts a result in the block after its heading, and Cline in the same."""
    results: list[Result] = []
    for block in blocks_of(message):
        native = block["type"] == "tool_result"
        text = text_of(block.get("content") if native else block)
        text = without_spans(text, "environment_details")
        if heading := _HEADING.match(text):
            results.append(Result(text[heading.end() :], block.get("tool_use_id"), heading[1], heading[2]))
        elif native:
            results.append(Result(text, block.get("tool_use_id")))
        elif results and not results[-1].text and not text.lstrip().startswith(_INJECTED):
            results[-1].text = text
    return results


def with_xml_calls(blocks: list[Record]) -> Iterator[Record]:
    """A reply's blocks, as they would be had the model not written its thinking and its calls as XML."""
    for block in blocks:
        if block["type"] != "text":
            yield block
            continue
        spoken, *parts = _XML_BLOCK.split(block["text"])
        yield {"type": "text", "text": spoken.strip()}
        for tag, inside, spoken in zip(parts[0::3], parts[1::3], parts[2::3], strict=True):
            if tag == "thinking":
                yield {"type": "thinking", "thinking": inside.strip()}
            else:
                yield {"type": "tool_use", "name": tag, "input": dict(_XML_FIELD.findall(inside))}
            yield {"type": "text", "text": spoken.strip()}

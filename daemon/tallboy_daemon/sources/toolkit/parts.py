"""A message as a list of parts. A format translates its blocks, and this gives them keys and says them."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, Unpack

from msgspec import Struct

from tallboy.words import Role
from tallboy_daemon.sources.toolkit.content import cut_spans, media_of, text_of
from tallboy_daemon.sources.toolkit.decoding import identifier, string
from tallboy_daemon.sources.toolkit.lines import Flags
from tallboy_daemon.sources.toolkit.records import RecordParser
from tallboy_daemon.sources.toolkit.steps import UNSAID, Status
from tallboy_daemon.sources.toolkit.text_keys import digest
from tallboy_daemon.sources.toolkit.tools import is_own_tool, render_call

Block = dict[str, Any]

_UNIQUE_ID_LENGTH = 26
_OUTPUT_FIELDS = ("output", "stdout", "stderr", "content", "error")
_EXIT_FIELDS = ("exit_code", "exitCode", "returncode")


class Words(Struct):
    role: Role
    text: str
    joiner: str = "\n"
    """What stands between it and words of the same role just before it."""


class Call(Struct):
    name: str
    arguments: object
    id: object


class Result(Struct):
    text: str
    call_id: object
    status: Status = UNSAID
    tool: object = None


Part = Words | Call | Result


class PartsParser(RecordParser):
    def key_for(self, id: object) -> str:
        """A long id stands alone, so that a fork's copy has the key of its original."""
        name = identifier(id)
        return name if len(name) >= _UNIQUE_ID_LENGTH else f"{self.session}:{name}"

    def parts_of(self, blocks: Any, translate: Callable[[Block], Part | None]) -> list[Part]:
        """A string is one text block. A malformed block costs only itself."""
        parts = []
        for block in blocks if isinstance(blocks, list) else [blocks] if blocks else []:
            with self.one_record():
                if part := translate({"type": "text", "text": block} if isinstance(block, str) else block):
                    parts.append(part)
        return parts

    def say_parts(
        self, key: str, parts: Iterable[Part], *, by_text: bool = False, **flags: Unpack[Flags]
    ) -> None:
        """`by_text` is for a `key` that another message may have too, such as a time or a position."""
        counts = Counter[str]()
        for part in _joined(parts):
            kind = part.role if isinstance(part, Words) else "call" if isinstance(part, Call) else "result"
            counts[kind] += 1
            if isinstance(part, Words):
                name = digest(part.text) if by_text else counts[kind]
                self.say(f"{key}:{kind}:{name}", part.role, part.text, **flags | {"key_from_text": by_text})
                continue
            id = part.id if isinstance(part, Call) else part.call_id
            # The sessions of one database take turns, and some models number each session's calls alike.
            own_key, call_id = f"{key}:{kind}:{id or counts[kind]}", f"{self.session}:{id or counts[kind]}"
            if isinstance(part, Call):
                self.say_call(own_key, identifier(part.name), part.arguments, call_id, **flags)
            elif is_own_tool(string(part.tool) or ""):
                self._own.note_call(str(part.tool), None, call_id)
                self.say_result(own_key, part.text, call_id)
            else:
                self.say_result(own_key, part.text, call_id, part.status, **flags)
        self.noise += not counts

    def chat_parts(self, message: Block) -> list[Part]:
        """Of an assistant's message in the shape of OpenAI's chat API."""
        reasoning = text_of(message.get("reasoning") or message.get("reasoning_content"))
        said = self.parts_of(message.get("content"), lambda block: words_in(block, "assistant"))
        return [Words("thinking", reasoning), *said, *self.parts_of(message.get("tool_calls"), function_call)]


def words_in(block: Block, role: Role) -> Words | None:
    """Text, thinking or a medium's placeholder, in any vendor's spelling. None for other blocks."""
    kind = block.get("type")
    if kind in ("thinking", "think"):
        return Words("thinking", text_of(block[kind]), joiner="")
    text = text_of(block["text"]) if kind == "text" else media_of(block)
    return Words(role, text) if text else None


def function_call(call: Block) -> Call:
    function = call.get("function") or call
    return Call(identifier(function["name"]), function.get("arguments"), call.get("id"))


def structured_result(value: object, call_id: object, status: Status = UNSAID, tool: object = None) -> Result:
    """An object reads as its output, then a `name: value` line for each other field that says something."""
    if not isinstance(value, dict):
        return Result(text_of(value), call_id, status, tool)
    output = [name for name in _OUTPUT_FIELDS if isinstance(value.get(name), str)]
    others = {k: v for k, v in value.items() if k not in output and v not in (None, "", [], {})}
    text = text_of([*(value[name] for name in output), render_call("", others).lstrip("\n")])
    failed = status.failed or value.get("success") is False or bool(value.get("error"))
    code = next((value[name] for name in _EXIT_FIELDS if name in value), None)
    return Result(text, call_id, Status(failed, code, status.stopped), tool)


def without_spans(text: str, *tags: str) -> str:
    """Without what a harness added in these tags. One that is quoted in mid-line stays."""
    for tag in tags if "<" in text else ():
        text = cut_spans(text, f"<{tag}>", f"</{tag}>", whole_lines=True)
    return text


def _joined(parts: Iterable[Part]) -> list[Part]:
    joined: list[Part] = []
    for part in parts:
        last = joined[-1] if joined else None
        if isinstance(part, Words) and isinstance(last, Words) and last.role == part.role:
            joined[-1] = Words(last.role, last.text + part.joiner + part.text) if part.text else last
        elif not isinstance(part, Words) or part.text.strip():
            joined.append(part)
    return joined

"""One request of Copilot Chat: the prompt, the reply as it was shown, and the calls as the model made them."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from tallboy_daemon.sources.toolkit.content import text_of
from tallboy_daemon.sources.toolkit.decoding import string
from tallboy_daemon.sources.toolkit.folders import local_path
from tallboy_daemon.sources.toolkit.rewritten import TurnParser
from tallboy_daemon.sources.toolkit.steps import Status, with_status
from tallboy_daemon.sources.toolkit.tools import file_changes, parse_arguments

Part = dict[str, Any]

_INVOCATION = "toolInvocationSerialized"
_EDIT_PARTS = ("undoStop", "codeblockUri", "textEditGroup", "notebookEditGroup")


class RequestParser(TurnParser):
    abandoned = False
    """The request that is parsed will not go on."""

    def parse(self, request: Part) -> None:
        """A reply is cut and written again while it streams, so it waits for its end unless it has none."""
        self.follow_id(request["requestId"])
        self.set_time(request.get("timestamp"))
        if request.get("confirmation") or request.get("isSystemInitiated"):
            self.noise += 1
        else:
            self.add("user", text_of(request["message"]))
        if (
            self.abandoned
            or request.get("result") is not None
            or (request.get("modelState") or {}).get("completedAt")
        ):
            self._reply(request)

    def _reply(self, request: Part) -> None:
        metadata = (request.get("result") or {}).get("metadata") or {}
        calls = [
            call for turn in metadata.get("toolCallRounds") or () for call in turn.get("toolCalls") or ()
        ]
        results = metadata.get("toolCallResults") or {}
        parts = _without_fences(
            [{"value": p} if isinstance(p, str) else p for p in request.get("response") or ()]
        )
        paired = _paired([part for part in parts if part.get("kind") == _INVOCATION], calls)
        edited = {
            c.path
            for call in calls
            for c in file_changes(call["name"], parse_arguments(call.get("arguments")))
        }
        name = f"{self.session}:{request['requestId']}"
        for number, part in enumerate(_joined(parts)):
            kind = part.get("kind")
            with self.one_record():
                if kind in (None, "thinking"):
                    self.add("thinking" if kind else "assistant", part["value"].strip())
                elif kind == _INVOCATION:
                    call = paired.get(id(part))
                    if call or not calls or _terminal(part):
                        self._tool(f"{name}:{part.get('toolCallId') or number}", part, call or {}, results)
                elif (path := local_path(part.get("uri"))) and path not in edited:
                    edited.add(path)
                    self.add_call("edit", {"path": path}, None)
        for index, call in enumerate(calls):
            if not any(call is other for other in paired.values()):
                with self.one_record():
                    self._tool(f"{name}:{call.get('id') or index}", {}, call, results)

    def _tool(self, key: str, shown: Part, call: Part, results: Part) -> None:
        """Either of `shown` and `call` may be empty."""
        details, call_id = shown.get("resultDetails"), string(call.get("id") or shown.get("toolCallId"))
        details = details if isinstance(details, dict) else {}
        arguments = call.get("arguments") or details.get("input") or _label(shown)
        output = _result_text(results.get(call_id or "") or details.get("output"))
        confirmed = shown.get("isConfirmed")
        status = None
        if terminal := _terminal(shown):
            status = (terminal.get("terminalCommandState") or {}).get("exitCode")
            line = terminal.get("commandLine") or {"original": terminal.get("command")}
            arguments = {"command": line.get("userEdited") or line["original"]}
            output = with_status((terminal.get("terminalCommandOutput") or {}).get("text") or output, status)
        ended = Status(bool(details.get("isError")), status, stopped=confirmed in (False, {"type": 0}))
        self.say_call(key, call.get("name") or shown["toolId"], arguments, call_id)
        self.say_result(f"{key}:result", output, call_id, ended)


def _terminal(invocation: Part) -> Part:
    details = invocation.get("toolSpecificData") or {}
    return details if details.get("commandLine") or details.get("command") else {}


def _label(invocation: Part) -> object:
    """What VS Code showed of a call, for when its arguments were not kept."""
    label = invocation.get("invocationMessage")
    return {"description": label.get("value") if isinstance(label, dict) else label} if label else None


def _without_fences(parts: list[Part]) -> list[Part]:
    """An edit is shown as a code block, whose fences stand in the text."""
    kinds = [None, *(part.get("kind") for part in parts), None]
    return [
        part
        for part, before, after in zip(parts, kinds, kinds[2:], strict=False)
        if not (
            (before in _EDIT_PARTS or after in _EDIT_PARTS) and set(str(part.get("value")).strip()) == {"`"}
        )
    ]


def _joined(parts: list[Part]) -> list[Part]:
    """The calls, the edits, and between them each run of text or of thinking as one part."""
    joined: list[Part] = []
    for part in parts:
        kind = part.get("kind")
        if kind in (_INVOCATION, "textEditGroup", "notebookEditGroup"):
            joined.append(part)
        elif text := _text(part):
            kind = kind if kind == "thinking" else None
            if joined and joined[-1].get("kind") == kind:
                joined[-1]["value"] += text
            else:
                joined.append({"kind": kind, "value": text})
    return joined


def _text(part: Part) -> str:
    kind = part.get("kind")
    if kind == "inlineReference":
        target = part.get("inlineReference")
        if isinstance(target, dict) and string(target.get("name")):
            return str(target["name"])
        place = target.get("uri", target) if isinstance(target, dict) else target
        return PurePosixPath((local_path(place) or "").replace("\\", "/")).name
    if kind in ("markdownContent", "markdownVuln"):
        return text_of(part["content"].get("value"))
    return text_of(part.get("value")) if kind in (None, "thinking") else ""


def _paired(invocations: list[Part], calls: list[Part]) -> dict[int, Part]:
    """By the identity of each invocation, its call. Older builds give the two other ids and other names."""
    by_id = {str(call.get("id")).partition("__vscode")[0]: call for call in calls}
    found = {
        id(each): by_id.pop(str(each.get("toolCallId")).partition("__vscode")[0], None)
        for each in invocations
    }
    paired = {shown: call for shown, call in found.items() if call}
    invocations = [each for each in invocations if id(each) not in paired]
    calls = [call for call in calls if not any(call is other for other in paired.values())]
    in_step = len(invocations) == len(calls)
    for each in invocations:
        name = _plain(each.get("toolId"))
        index = next(
            (n for n, call in enumerate(calls) if in_step or _plain(call["name"]).startswith(name)), None
        )
        if index is not None:
            paired[id(each)] = calls.pop(index)
    return paired


def _plain(tool: object) -> str:
    return str(tool).removeprefix("copilot_").replace("_", "").lower()


def _result_text(result: object) -> str:
    """A result is kept as the tree of the prompt that it became."""
    pieces: list[str] = []
    for text, begins_line in _leaves(result):
        pieces.append(f"\n{text}" if begins_line and pieces and not pieces[-1].endswith("\n") else text)
    return "".join(pieces)


def _leaves(node: object) -> Iterator[tuple[str, bool]]:
    if isinstance(node, str):
        yield node, True
    elif isinstance(node, list):
        for inner in node:
            yield from _leaves(inner)
    elif isinstance(node, dict) and isinstance(node.get("text"), str):
        yield node["text"], bool(node.get("lineBreakBefore"))
    elif isinstance(node, dict) and node.get("isText") is not False:
        for name in ("content", "value", "node", "children"):
            yield from _leaves(node.get(name))

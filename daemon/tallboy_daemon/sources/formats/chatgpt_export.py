"""ChatGPT's export: each conversation is a tree, whose side branches are edits and regenerations."""

from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from tallboy.words import Role
from tallboy_daemon.sources.base import Conversation
from tallboy_daemon.sources.toolkit.archive import Export
from tallboy_daemon.sources.toolkit.content import text_of
from tallboy_daemon.sources.toolkit.decoding import identifier, string
from tallboy_daemon.sources.toolkit.records import RecordParser
from tallboy_daemon.sources.toolkit.tools import is_own_tool

Node = dict[str, Any]

_CONTEXT_TYPES = ("user_editable_context", "model_editable_context")
_TEXT_FIELDS = ("title", "url", "text", "result", "content", "summary")


class ChatGptParser(RecordParser):
    def new_conversation(self) -> Conversation:
        return Conversation(session=self.session, wing="chatgpt")

    def parse(self, record: Node) -> None:
        nodes = {name: node for name, node in record["mapping"].items() if isinstance(node, dict)}
        self.unparsed += len(record["mapping"]) - len(nodes)
        self.session = identifier(record.get("conversation_id") or record.get("id"))
        self.conversation.title = string(record.get("title"))
        self.set_time(_seconds(record))
        for name in _in_order(nodes, record.get("current_node")):
            if message := nodes[name].get("message"):
                with self.one_record():
                    self._message(f"{self.session}:{message.get('id') or name}", message)

    def _message(self, key: str, message: Node) -> None:
        author, content = message["author"], message["content"]
        kind, recipient = content["content_type"], message.get("recipient") or "all"
        hidden = (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
        self.set_time(_seconds(message))
        if (
            hidden
            or author["role"] == "system"
            or kind in _CONTEXT_TYPES
            or is_own_tool(author.get("name") or "")
        ):
            self.noise += 1
        elif not content.keys() & {"parts", "thoughts", *_TEXT_FIELDS}:
            self.skip_unknown(content)
        elif author["role"] == "assistant" and (recipient != "all" or kind == "code"):
            self.say_call(key, "code" if recipient == "all" else recipient, _text(content), None)
        elif kind in ("thoughts", "reasoning_recap"):
            self.say(key, "thinking", _text(content))
        else:
            roles: dict[str, Role] = {"user": "user", "assistant": "assistant", "tool": "tool_result"}
            self.say(key, roles[author["role"]], _text(content))


def _text(content: Node) -> str:
    if "parts" in content:
        return text_of([_part(part) for part in content["parts"] or ()])
    if "thoughts" in content:
        return "\n\n".join(text_of([t.get("summary"), t.get("content")]) for t in content["thoughts"])
    return text_of([content.get(name) for name in _TEXT_FIELDS])


def _part(part: object) -> object:
    if isinstance(part, dict) and "text" not in part and "asset_pointer" in str(part.get("content_type")):
        return "[image]" if "image" in part["content_type"] else "[audio]"
    return part


def _seconds(record: object) -> float:
    time = record.get("create_time") if isinstance(record, dict) else None
    return float(time) if isinstance(time, int | Decimal) else 0


def _in_order(nodes: dict[str, Node], current: object) -> Iterator[str]:
    """Every node after its parent. Abandoned branches come first, so the visible thread ends the list."""
    parents = {name: string(node.get("parent")) for name, node in nodes.items()}
    visible = set()
    name = string(current)
    while name in parents and name not in visible:
        visible.add(name)
        name = parents[name]
    ordered = sorted(nodes, key=lambda name: (name in visible, _seconds(nodes[name].get("message")), name))
    children = defaultdict(list)
    for name in reversed(ordered):
        children[parents[name] if parents[name] in nodes else None].append(name)
    # Nodes that no root leads to wait at the bottom of the stack.
    stack, seen = [*reversed(ordered), *children[None]], set()
    while stack:
        if (name := stack.pop()) not in seen:
            seen.add(name)
            yield name
            stack += children[name]


class ChatGptExport(Export):
    agent = "chatgpt-export"
    parser = ChatGptParser
    field = "mapping"

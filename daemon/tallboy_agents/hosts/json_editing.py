"""Changes the value in a JSON or JSON5 file, leaving all else as it was written: layout, order, comments."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, Literal

Dialect = Literal["json", "json with comments", "json5"]

_COMMENT = r"//[^\n]*|/\*[\s\S]*?\*/"
_STRING = r""""(?:[^"\\\n]|\\\r?[\s\S])*+"|'(?:[^'\\\n]|\\\r?[\s\S])*+'"""
_NUMBER = r"[+-]?(?:0[xX][0-9a-fA-F]+|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|Infinity|NaN)"
_SPACE = re.compile(rf"(?:[\s\ufeff]+|{_COMMENT})*+")
_KEY = re.compile(rf"{_STRING}|[\w$]+")
_SCALAR = re.compile(f"{_STRING}|{_NUMBER}|true|false|null")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|\r?[\s\S])")
_ESCAPED = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "0": "\0", "\n": "", "\r\n": ""}


@dataclass
class _Node:
    """A value as it was written. `lead`, `label` and `gap` are its part of the enclosing object or array."""

    text: str
    value: Any
    members: list["_Node"] = field(default_factory=list)
    trailing_comma: bool = False
    tail: str = ""
    """Space and comments before the closing bracket."""
    lead: str = ""
    key: str | None = None
    label: str = ""
    gap: str = ""
    """Space and comments before the comma."""


def loads(text: str, dialect: Dialect) -> Any:
    """Raises ValueError for whatever the file's own program would not read."""
    if dialect == "json5":
        return _Parser(text).document()[1].value
    if dialect == "json with comments":
        text = re.sub(f"({_STRING})|{_COMMENT}", lambda found: found[1] or re.sub(".", " ", found[0]), text)
    return json.loads(text.removeprefix("\ufeff"))


def rewrite(text: str, value: Any) -> str:
    """`text`, changed no more than it takes to hold `value`."""
    before, root, after = _Parser(text).document()
    step = re.search(r"\n([ \t]+)\S", text)
    writer = _Writer("\r\n" if "\r\n" in text else "\n", step[1] if step else "  ")
    return before + writer.changed(root, value, "") + after


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0

    def document(self) -> tuple[str, _Node, str]:
        parts = self._take(_SPACE), self._node(), self._take(_SPACE)
        if self.at < len(self.text):
            raise json.JSONDecodeError("Extra data", self.text, self.at)
        return parts

    def _take(self, pattern: re.Pattern[str], expected: str = "") -> str:
        found = pattern.match(self.text, self.at)
        if not found:
            raise json.JSONDecodeError(f"Expecting {expected}", self.text, self.at)
        self.at = found.end()
        return found[0]

    def _skip(self, mark: str) -> bool:
        present = self.text.startswith(mark, self.at)
        self.at += present
        return present

    def _node(self) -> _Node:
        start = self.at
        if self._skip("{"):
            node = self._container("}")
            node.value = {member.key: member.value for member in node.members}
        elif self._skip("["):
            node = self._container("]")
            node.value = [member.value for member in node.members]
        else:
            node = _Node("", _scalar(self._take(_SCALAR, "a value")))
        node.text = self.text[start : self.at]
        return node

    def _container(self, closing: str) -> _Node:
        node = _Node("", None, tail=self._take(_SPACE))
        while not self._skip(closing):
            if node.members and not node.trailing_comma:
                raise json.JSONDecodeError(f"Expecting , or {closing}", self.text, self.at)
            member = self._labelled() if closing == "}" else self._node()
            member.lead, node.tail = node.tail, self._take(_SPACE)
            node.members.append(member)
            node.trailing_comma = self._skip(",")
            if node.trailing_comma:
                member.gap, node.tail = node.tail, self._take(_SPACE)
        return node

    def _labelled(self) -> _Node:
        key = self._take(_KEY, "a name")
        label = key + self._take(_SPACE) + self._take(re.compile(":"), ":") + self._take(_SPACE)
        member = self._node()
        member.key, member.label = _scalar(key) if key[0] in "'\"" else key, label
        return member


def _scalar(token: str) -> Any:
    try:
        return json.loads(token, parse_constant=str)
    except ValueError:
        # A number in one of JSON5's own forms is only ever compared with itself, so its text will do.
        return _ESCAPE.sub(_unescaped, token[1:-1]) if token[0] in "'\"" else token


def _unescaped(found: re.Match[str]) -> str:
    return chr(int(found[1][1:], 16)) if len(found[1]) > 2 else _ESCAPED.get(found[1], found[1])


@dataclass
class _Writer:
    newline: str
    step: str

    def changed(self, node: _Node, value: Any, indent: str) -> str:
        if node.value == value:
            return node.text
        if type(node.value) is not type(value) or not isinstance(value, dict | list):
            return self._fresh(value, indent)
        if not node.members and not node.tail.strip():
            return self._fresh(value, indent)
        return node.text[0] + self._inside(node, value, indent) + node.text[-1]

    def _fresh(self, value: Any, indent: str) -> str:
        return json.dumps(value, indent=self.step, ensure_ascii=False).replace("\n", self.newline + indent)

    def _inside(self, node: _Node, value: Any, indent: str) -> str:
        kept, added = _pair(node, value)
        parts: list[str] = []
        inner, comments = indent + self.step, ""
        for position, member in enumerate(node.members):
            if "\n" in member.lead:
                inner = re.sub(r"\S.*", "", member.lead.rpartition("\n")[2])
            if position in kept:
                written = member.label + self.changed(member, kept[position], inner)
                parts.append(self._after(comments, member.lead) + written + member.gap)
                comments = ""
            else:
                comments = self._after(self._after(comments, member.lead), member.gap).rstrip()
        tail = self._after(comments, node.tail)
        for label, new in added:
            parts.append(tail.rstrip() + self.newline + inner + label + self._fresh(new, inner))
            tail = tail[len(tail.rstrip()) :]
        if not parts:
            return tail if tail.strip() else ""
        return ",".join(parts) + ("," if node.trailing_comma else "") + tail

    def _after(self, comments: str, space: str) -> str:
        """A comment that outlives its member must still end its line."""
        unended = comments and not space.startswith(("\n", "\r\n"))
        return comments + (self.newline if unended else "") + space


def _pair(node: _Node, value: Any) -> tuple[dict[int, Any], list[tuple[str, Any]]]:
    """The new values of the members that stay, by position; and what is to be added, with its labels."""
    if isinstance(value, dict):
        last = {member.key: position for position, member in enumerate(node.members)}
        kept = {
            position: value[member.key] if last[member.key] == position else member.value
            for position, member in enumerate(node.members)
            if member.key in value
        }
        return kept, [(f"{json.dumps(key)}: ", new) for key, new in value.items() if key not in last]
    if len(value) == len(node.members):
        return dict(enumerate(value)), []
    kept = {}
    for position, member in enumerate(node.members):
        if len(kept) < len(value) and member.value == value[len(kept)]:
            kept[position] = member.value
    return kept, [("", new) for new in value[len(kept) :]]

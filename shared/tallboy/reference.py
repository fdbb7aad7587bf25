"""Writes the method table into docs/api.md, below its marker: `python -m tallboy.reference docs/api.md`."""

import ast
import inspect
import json
import sys
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, get_args, get_origin

import msgspec
from msgspec import inspect as types

from tallboy.filters import DECLARED
from tallboy.methods import GROUPS, METHODS
from tallboy.methods.base import Filtered, Method
from tallboy.records import Event, Item, Page

MARKER = "<!-- The rest is generated from shared/tallboy/methods by `make docs`. -->\n"
SCALARS = {
    types.AnyType: "any",
    types.BoolType: "boolean",
    types.DateTimeType: "time",
    types.FloatType: "number",
    types.IntType: "integer",
    types.NoneType: "null",
    types.StrType: "string",
}


def page(old: str) -> str:
    """`old`, with all that follows its marker written anew."""
    return old[: old.index(MARKER)] + MARKER + "\n" + "\n\n".join(_Reference().parts()) + "\n"


@cache
def _field_notes(declared: type) -> dict[str, str]:
    """The docstrings under a struct's fields, which Python itself does not keep."""
    notes: dict[str, str] = {}
    for parent in reversed(declared.__mro__):
        if parent is Filtered.__bases__[0]:
            notes |= {name: f"{meaning}." for name, (_, meaning, _) in DECLARED.items()}
        elif parent.__module__.startswith("tallboy."):
            for field, after in pairwise(ast.parse(inspect.getsource(parent)).body[0].body):  # type: ignore[attr-defined]
                match field, after:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(note))):
                        notes[name] = " ".join(note.split())
    return notes


def _description(declared: Any) -> list[str]:
    text = inspect.cleandoc(vars(declared).get("__doc__") or "")
    return [text] if text else []


def _table(headings: list[str], rows: list[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def _default(field: types.Field) -> str:
    if field.required:
        return "required"
    value = field.default_factory() if callable(field.default_factory) else field.default
    return "" if value is None else f"`{json.dumps(value)}`"


def _bounds(found: types.Type) -> str:
    least, most = getattr(found, "ge", None), getattr(found, "le", None)
    if least is not None and most is not None:
        return f" ({least:,} to {most:,})"
    longest = getattr(found, "max_length", None)
    return f" (≤ {longest:,})" if longest else ""


class _Reference:
    def __init__(self) -> None:
        self.records: dict[str, types.StructType] = {}
        """Those mentioned so far."""

    def parts(self) -> Iterator[str]:
        yield from ("## Common parameters", "Every method takes these.", self._parameters(Method))
        yield "## Filters"
        yield self._parameters(Filtered, without=Method)
        for group in GROUPS:
            yield f"## {group.__name__.rpartition('.')[2].capitalize()} methods"
            for declared in METHODS.values():
                if declared.__module__ == group.__name__:
                    yield from self._method(declared)
        self._type(types.type_info(Event))
        yield "## Records"
        written: dict[str, list[str]] = {}
        while waiting := self.records.keys() - written.keys():  # A record may mention others.
            written |= {name: list(self._record(name)) for name in waiting}
        for name in sorted(written):
            yield from written[name]

    def _method(self, declared: type[Method[Any]]) -> Iterator[str]:
        yield from (f"### `{declared.method_name}`", *_description(declared))
        filtered = issubclass(declared, Filtered)
        if parameters := self._parameters(declared, without=Filtered if filtered else Method):
            yield parameters
        result = self._type(types.type_info(declared.result_type()))
        yield f"{'Takes the [filters](#filters). ' if filtered else ''}Result: {result}."

    def _parameters(self, declared: Any, without: type[msgspec.Struct] = msgspec.Struct) -> str:
        struct = types.type_info(declared)
        assert isinstance(struct, types.StructType)
        notes = _field_notes(declared)
        rows = [
            [
                f"`{field.encode_name}`",
                self._type(field.type).removesuffix(" or null"),
                _default(field),
                notes.get(field.name, ""),
            ]
            for field in struct.fields
            if field.name not in without.__struct_fields__
        ]
        return _table(["Parameter", "Type", "Default", "Meaning"], rows) if rows else ""

    def _record(self, name: str) -> Iterator[str]:
        struct = self.records[name]
        yield from (f"### {name} record", *_description(struct.cls))
        inherited = Item.__struct_fields__ if struct.cls is not Item and issubclass(struct.cls, Item) else ()
        if inherited:
            yield f"The fields of an {self._type(types.type_info(Item))}, and:"
        notes = _field_notes(struct.cls)
        rows = [
            [f"`{field.encode_name}`", self._type(field.type), notes.get(field.name, "")]
            for field in struct.fields
            if field.name not in inherited
        ]
        yield _table(["Field", "Type", "Meaning"], rows)

    def _type(self, found: Any) -> str:
        match found:
            case types.UnionType():
                return " or ".join(map(self._type, found.types))
            case types.LiteralType():
                return ", ".join(f"`{value}`" for value in found.values)
            case types.ListType():
                return f"list{_bounds(found)} of {self._type(found.item_type)}"
            case types.DictType():
                return (
                    "object"
                    if isinstance(found.value_type, types.AnyType)
                    else f"object of {self._type(found.value_type)}"
                )
            case types.StructType() if get_origin(found.cls) is Page:
                return f"[page](#pages) of {self._type(types.type_info(get_args(found.cls)[0]))}"
            case types.StructType():
                name = found.cls.__name__
                self.records[name] = found
                return f"[{name}](#{name.lower()}-record)"
        return SCALARS[type(found)] + _bounds(found)


if __name__ == "__main__":
    document = Path(sys.argv[1])
    document.write_text(page(document.read_text(encoding="utf-8")), encoding="utf-8")

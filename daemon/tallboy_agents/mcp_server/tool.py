"""A tool is declared once, as a struct of its arguments. Its schema and validation follow from that."""

import inspect
from typing import Any, ClassVar, Self

import msgspec
from msgspec import Meta, Struct

from tallboy.errors import InvalidParams
from tallboy.validation import explain
from tallboy_agents.mcp_server.link import Link


def about(description: str) -> Meta:
    return Meta(description=description)


class Tool(Struct, kw_only=True):
    """A subclass's docstring is what the model reads about it."""

    name: ClassVar[str]
    read_only: ClassVar[bool] = True
    destructive: ClassVar[bool] = False
    always_loaded: ClassVar[bool] = False
    """Claude Code shows its model only the names of the other tools, until it asks for one."""

    async def run(self, link: Link) -> str:
        raise NotImplementedError

    @classmethod
    def description(cls) -> str:
        return " ".join((inspect.getdoc(cls) or "").split())

    @classmethod
    def schema(cls, *, brief: bool = False) -> dict[str, Any]:
        """A brief one leaves limits and defaults to `parse`, whose errors name them."""
        declared = msgspec.json.schema(cls)["$defs"][cls.__name__]
        properties = {name: _plain(argument) for name, argument in declared["properties"].items()}
        required = {"required": declared["required"]} if declared["required"] else {}
        if brief:
            kept = ("type", "enum", "description")
            short = {
                name: {key: each[key] for key in kept if key in each} for name, each in properties.items()
            }
            return {"type": "object", "properties": short, **required}
        return {"type": "object", "properties": properties, **required, "additionalProperties": False}

    @classmethod
    def parse(cls, arguments: dict[str, Any] | None) -> Self:
        """Models write null for an argument they mean to leave out, and 10.0 for 10."""
        given = {name: _whole(value) for name, value in (arguments or {}).items() if value is not None}
        try:
            return msgspec.convert(given, cls)
        except msgspec.ValidationError as error:
            raise InvalidParams(explain(error, cls)) from error


def _whole(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _plain(argument: dict[str, Any]) -> dict[str, Any]:
    """An argument's schema as Dali words it, which every host accepts: one type, and never null."""
    plain = {key: value for key, value in argument.items() if key != "anyOf" and value is not None}
    plain |= next((choice for choice in argument.get("anyOf", ()) if choice.get("type") != "null"), {})
    if "enum" in plain:
        plain["type"] = "string"
    if plain["type"] == "integer":
        plain["type"] = "number"
    return plain

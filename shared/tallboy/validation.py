"""Words msgspec's validation errors for people: which key, what is wrong, and what would do."""

import re
from typing import Any

import msgspec
from msgspec import inspect

LONGEST = 200
"""Characters of a problem, which may repeat a key or value of any size."""

_REWORDED = {
    "Object contains unknown field": "unknown key",
    "Object missing required field": "missing key",
    "Invalid enum value": "unknown value",
}


def explain(error: msgspec.ValidationError, declared: type) -> str:
    problem, _, place = str(error).partition(" - at `$")
    problem = problem if len(problem) <= LONGEST else f"{problem[:LONGEST]}…"
    place = place.strip(".`")
    expected = _type_at(inspect.type_info(declared), re.findall(r"[a-z_]+", place))
    for theirs, ours in _REWORDED.items():
        problem = problem.replace(theirs, ours, 1)
    if isinstance(expected, inspect.LiteralType):
        problem += f"; choose from {', '.join(map(str, expected.values))}"
    elif isinstance(expected, inspect.StructType) and problem.startswith("unknown key"):
        problem += f"; choose from {', '.join(field.encode_name for field in expected.fields)}"
    problem = problem[0].lower() + problem[1:]
    return f"`{place}`: {problem}" if place else problem


def _type_at(found: Any, keys: list[str]) -> Any:
    if isinstance(found, inspect.Metadata):
        return _type_at(found.type, keys)
    if isinstance(found, inspect.UnionType):
        return _type_at(found.types[0], keys)
    if isinstance(found, inspect.CollectionType):
        return _type_at(found.item_type, keys)
    if keys and isinstance(found, inspect.StructType):
        return _type_at(next((f.type for f in found.fields if f.encode_name == keys[0]), None), keys[1:])
    return found

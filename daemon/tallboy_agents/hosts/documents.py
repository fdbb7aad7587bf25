"""Finds, adds and removes values in an agent's settings, once they are parsed."""

from typing import Any

Document = dict[str, Any]


class WrongShape(ValueError):
    """A setting that we would add to is not the table or list that its agent expects."""


def table(document: Document, *keys: str) -> Document:
    """The table under `keys`, which is made if it is missing."""
    for key in keys:
        document = document.setdefault(key, {})
        if not isinstance(document, dict):
            raise WrongShape(f"`{key}` should be a table of names and values")
    return document


def array(document: Document, *keys: str) -> list[Any]:
    """The list under `keys`, which is made if it is missing."""
    found = table(document, *keys[:-1]).setdefault(keys[-1], [])
    if not isinstance(found, list):
        raise WrongShape(f"`{keys[-1]}` should be a list")
    return found


def lookup(document: Any, *keys: str) -> Any:
    """What is under `keys`, or None."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def remove(document: Document, *keys: str) -> None:
    """Takes out what is under `keys`, and the tables that held nothing else."""
    if lookup(document, *keys) is None:
        return
    if len(keys) > 1:
        remove(document[keys[0]], *keys[1:])
    if len(keys) == 1 or not document[keys[0]]:
        del document[keys[0]]

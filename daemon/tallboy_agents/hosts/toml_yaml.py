"""Changes the value in a TOML or YAML file, through libraries that keep its comments and order."""

import io
from collections.abc import Callable
from typing import Any

import tomlkit
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.util import load_yaml_guess_indent
from tomlkit.items import AoT, Array, InlineTable

Document = dict[str, Any]


def load_toml(text: str) -> Any:
    try:
        return tomlkit.parse(text).unwrap()
    except tomlkit.exceptions.TOMLKitError as error:
        raise ValueError(error) from error


def load_yaml(text: str) -> Any:
    """The library's own message would quote the file, which may hold keys."""
    try:
        document = YAML(typ="safe", pure=True).load(text)
    except MarkedYAMLError as error:
        problem = str(error.problem).partition(" with value ")[0]
        raise ValueError(f"{problem}, on line {error.problem_mark.line + 1}") from error
    except YAMLError as error:
        raise ValueError(error) from error
    return {} if document is None else document


def rewrite_toml(text: str, wanted: Document) -> str:
    # Among dotted keys, the header of a new table would capture the keys that follow it.
    for inline in (False, True):
        document = tomlkit.parse(text if text.endswith("\n") or not text else f"{text}\n")
        _update(document, load_toml(text), wanted, _inline if inline else _fitting)
        if load_toml(document.as_string()) == wanted:
            break
    return _with_line_ends_of(text, document.as_string())


def _fitting(parent: Any, value: Any) -> Any:
    return _inline(parent, value) if isinstance(parent, Array | InlineTable) else value


def _inline(parent: Any, value: Any) -> Any:
    if isinstance(value, list):
        made = tomlkit.array()
        made.extend(_inline(made, member) for member in value)
        return made
    if not isinstance(value, dict) or isinstance(parent, AoT):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(table, member) for key, member in value.items()})
    return table


def rewrite_yaml(text: str, wanted: Document) -> str:
    yaml, plain = YAML(), text.replace("\r\n", "\n")
    yaml.preserve_quotes, yaml.width = True, 1 << 20
    yaml.explicit_start = "---" in plain.splitlines()
    if ": null" in plain:
        yaml.representer.add_representer(
            type(None), lambda to, _: to.represent_scalar("tag:yaml.org,2002:null", "null")
        )
    document, before = yaml.load(plain), ""
    if document is None:  # Nothing but comments, which the library would drop.
        document, before, yaml.explicit_start = {}, plain.rstrip("\n") + "\n" * bool(plain.strip()), False
    else:
        _, indent, offset = load_yaml_guess_indent(plain)
        yaml.indent(mapping=offset or indent, sequence=indent, offset=offset)
    _update(document, load_yaml(plain), wanted, lambda _, value: value)
    yaml.dump(document, written := io.StringIO())
    return _with_line_ends_of(text, before + written.getvalue())


def _with_line_ends_of(old: str, new: str) -> str:
    return new.replace("\r\n", "\n").replace("\n", "\r\n") if "\r\n" in old else new


def _update(held: Any, old: Any, new: Any, make: Callable[[Any, Any], Any]) -> None:
    """Makes the library's table or list, which stands for `old`, stand for `new`."""
    if isinstance(new, list) and len(old) != len(new):
        for position in reversed(range(len(old))):
            if old[position] not in new:
                del held[position]
        for member in new:
            if member not in old:
                held.append(make(held, member))
        return
    if isinstance(new, list):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    for key in old.keys() - new.keys():
        del held[key]
    for key, value in new.items():
        if key in old and old[key] == value:
            continue
        if isinstance(value, dict | list) and type(old.get(key)) is type(value):
            _update(held[key], old[key], value, make)
        else:
            held[key] = make(held, value)

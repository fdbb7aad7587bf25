"""Writes a peer or the hub into config.toml, or takes a peer out. Every other line stays as the user wrote it."""

import contextlib
import re
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec
import tomlkit

from tallboy import paths, settings
from tallboy.errors import SettingsError
from tallboy.settings import Peer
from tallboy.textfiles import read_text
from tallboy_agents.hosts.toml_yaml import rewrite_toml
from tallboy_agents.replacing import replace_file


def save(name: str, peer: Peer | None) -> None:
    """`peer` takes the place of any of that name."""
    _change(lambda text: _edited(text, name, peer))


def save_hub(table: dict[str, Any]) -> None:
    """Sets these keys of `[hub]`, and keeps its others."""

    def edited(text: str) -> str:
        wanted = tomllib.loads(text)
        wanted["hub"] = wanted.get("hub", {}) | table
        try:
            msgspec.convert(wanted["hub"], settings.Hub)
        except msgspec.ValidationError as error:
            raise SettingsError(f"the settings were left as they are: {error}") from error
        return rewrite_toml(text, wanted)

    _change(edited)


def _change(edit: Callable[[str], str]) -> None:
    settings.load()  # A file with a fault is left for the user to mend.
    path = Path(paths.config_file()).resolve()
    exists = path.exists()
    text = edit(read_text(str(path)) if exists else "")
    try:
        if exists and b"\r\n" in path.read_bytes():
            text = text.replace("\n", "\r\n")
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        replace_file(path, text.encode(), path if exists else None)
    except OSError as error:
        raise SettingsError(f"cannot write {path}: {error.strerror}") from error


def _edited(text: str, name: str, peer: Peer | None) -> str:
    wanted = tomllib.loads(text)
    added = [_table(peer)] if peer else []
    if peers := [each for each in wanted.pop("peers", []) if each["name"] != name] + added:
        wanted["peers"] = peers
    # By lines first, since tomlkit would remove the comments that follow a table along with it.
    edited = "".join(_without(text, name)).rstrip("\n") + "\n"
    if added:
        edited += "\n" + tomlkit.dumps({"peers": added})
    with contextlib.suppress(tomllib.TOMLDecodeError):
        if tomllib.loads(edited) == wanted:
            return edited.lstrip("\n")
    return rewrite_toml(text, wanted)


def _table(peer: Peer) -> dict[str, Any]:
    values = {each.name: (getattr(peer, each.name), each.default) for each in msgspec.structs.fields(peer)}
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, (value, default) in values.items()
        if value != default
    }


def _without(text: str, name: str) -> Iterator[str]:
    for table in re.split(r"(?m)^(?=[ \t]*\[)", text):
        if _is_peer(table, name):
            yield "".join(re.findall(r"(?m)^[ \t]*#.*\n?", table))
        else:
            yield table


def _is_peer(table: str, name: str) -> bool:
    try:
        peers = tomllib.loads(table).get("peers") if table.lstrip().startswith("[[") else None
    except tomllib.TOMLDecodeError:
        return False
    return isinstance(peers, list) and peers[0].get("name") == name

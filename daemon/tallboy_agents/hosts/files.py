"""Reads, changes and safely writes the files in which the agents keep their settings."""

import copy
import json
import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, Literal

from tallboy.errors import SettingsError
from tallboy_agents.hosts import json_editing, toml_yaml
from tallboy_agents.replacing import replace_file

Document = dict[str, Any]
MARK = "\ufeff"


class WrongShape(ValueError):
    """A setting that we would add to is not the table or list that its agent expects."""


def table(document: Document, *keys: str) -> Document:
    """The table under `keys`, which is made if it is missing."""
    for key in keys:
        if document.get(key) is None:  # In YAML, a heading with nothing under it.
            document[key] = {}
        document = document[key]
        if not isinstance(document, dict):
            raise WrongShape(f"`{key}` should be a table of names and values")
    return document


def array(document: Document, *keys: str) -> list[Any]:
    """The list under `keys`, which is made if it is missing."""
    parent = table(document, *keys[:-1])
    if parent.get(keys[-1]) is None:
        parent[keys[-1]] = []
    if not isinstance(found := parent[keys[-1]], list):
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


@dataclass(frozen=True)
class SettingsFile:
    path: Path
    dialect: json_editing.Dialect | Literal["toml", "yaml"]
    skeleton: Document = field(default_factory=dict, compare=False)
    """What the agent wants in the file however empty it is."""

    @property
    def is_ours(self) -> bool:
        """A file named after us is deleted with its last entry."""
        return self.path.name.startswith("tallboy")

    def text(self) -> str:
        try:
            return self.path.read_bytes().decode()
        except FileNotFoundError:
            return ""
        except OSError as error:
            raise SettingsError(f"cannot read {self.path}: {error.strerror}") from error
        except UnicodeError as error:
            raise SettingsError(f"cannot read {self.path}: it is not UTF-8") from error

    def read(self) -> Document:
        return self._parse(self.text())

    def _parse(self, text: str) -> Document:
        if not (text := text.removeprefix(MARK)).strip():
            return {}
        try:
            if self.dialect == "toml":
                document = toml_yaml.load_toml(text)
            elif self.dialect == "yaml":
                document = toml_yaml.load_yaml(text)
            else:
                document = json_editing.loads(text, self.dialect)
        except (ValueError, RecursionError) as error:
            raise SettingsError(f"{self.path} is not valid {self.dialect.upper()}: {error}") from error
        if not isinstance(document, dict):
            wanted = "a YAML mapping" if self.dialect == "yaml" else "a JSON object"
            raise SettingsError(f"{self.path} does not hold {wanted}")
        return document

    def changed(self, text: str, change: Callable[[Document], None]) -> tuple[str, list[str]]:
        """The new text, and a line for each difference."""
        old = self._parse(text)
        new = copy.deepcopy(old)
        try:
            change(new)
        except WrongShape as error:
            raise SettingsError(f"{self.path}: {error}") from error
        if new == old:
            return text, []
        frame = {key: value for key, value in self.skeleton.items() if key in old or not old}
        new = copy.deepcopy(frame) | new
        if self.is_ours and new == frame:
            return "", list(_differences("", old, new))
        text = MARK * text.startswith(MARK) + self._rewritten(text.removeprefix(MARK), new)
        return text, list(_differences("", old, new))

    def _rewritten(self, text: str, wanted: Document) -> str:
        unsafe = SettingsError(f"{self.path} is laid out in a way that cannot be changed safely")
        try:
            if self.dialect == "toml":
                text = toml_yaml.rewrite_toml(text, wanted)
            elif self.dialect == "yaml":
                text = toml_yaml.rewrite_yaml(text, wanted)
            else:
                text = json_editing.rewrite(text if text.strip() else "{}\n", wanted)
            if self._parse(text) == wanted:
                return text
        except (ValueError, SettingsError) as error:
            raise unsafe from error
        raise unsafe

    def write(self, text: str) -> Path | None:
        """Replaces the file in one step, through any symbolic link. Returns the backup, if any."""
        target = Path(os.path.realpath(self.path))
        try:
            if self.is_ours and not text:
                self.path.unlink(missing_ok=True)
                return None
            target.parent.mkdir(parents=True, exist_ok=True)
            backup = self._back_up() if target.exists() else None
            replace_file(target, text.encode(), like=target if backup else None)
        except OSError as error:
            raise SettingsError(f"cannot write {self.path}: {error.strerror}") from error
        return backup

    def _back_up(self) -> Path:
        names = (Path(f"{self.path}.tallboy-backup-{number}") for number in count(1))
        backup = next(name for name in names if not os.path.lexists(name))
        backup.touch(0o600)  # These files often hold keys.
        shutil.copyfile(self.path, backup)
        return backup


def _differences(place: str, old: Any, new: Any) -> Iterator[str]:
    """Only what changes is shown, so the user's keys never reach the screen."""
    if isinstance(old, dict | None) and isinstance(new, dict | None) and ((old and new) or "." not in place):
        old, new = old or {}, new or {}
        for key in old | new:
            yield from _differences(f"{place}.{key}".lstrip("."), old.get(key), new.get(key))
    elif isinstance(old, list) and isinstance(new, list):
        if len(old) == len(new) and all(isinstance(member, dict) for member in old + new):
            for position, pair in enumerate(zip(old, new, strict=True)):
                yield from _differences(f"{place}[{position}]", *pair)
            return
        yield from (f"- {place}[]" for member in old if member not in new)
        yield from (f"+ {place}[] = {json.dumps(member)}" for member in new if member not in old)
    elif old != new:
        yield f"- {place}" if new is None else f"+ {place} = {json.dumps(new)}"

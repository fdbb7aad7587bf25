"""What is the same for every agent: planning the changes to its files, and making them."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tallboy.errors import SettingsError
from tallboy_agents.hosts import skill
from tallboy_agents.hosts.files import Document, SettingsFile
from tallboy_agents.hosts.wiring import Wiring

Wirings = Sequence[tuple[SettingsFile, Wiring]]
State = Literal["wired", "plugin", "unwired", "outdated", "blocked", "unreadable"]


@dataclass(frozen=True)
class Edit:
    path: Path
    differences: list[str]
    apply: Callable[[], Path | None]
    """Returns the backup."""


@dataclass(eq=False)
class Host:
    name: str
    title: str
    wirings: Wirings
    signs: Sequence[Path]
    """Any of these shows that the agent is installed."""
    program: str = ""
    """So does this on the PATH. Most agents have none here, as other programs bear the same names."""
    skills: Path | None = None
    permissions: Wirings = ()
    """Wirings that let the agent use tools without asking, which the user may decline."""
    notes: Sequence[str] = ()

    def is_installed(self) -> bool:
        return any(sign.exists() for sign in self.signs) or bool(self.program and shutil.which(self.program))

    def plan(self, remove: bool = False, permit: bool = True) -> list[Edit]:
        """Raises SettingsError if any of the agent's files is unfit, so that none is changed."""
        edits = _edits([*self.wirings, *(self.permissions if permit else ())], remove)
        if self.skills:
            path, wanted = self.skills / skill.FILE, not remove and not self.has_plugin()
            if difference := skill.difference(path, wanted):
                edits.append(Edit(path, [difference], lambda: skill.put(path, wanted)))
        return edits

    def state(self) -> tuple[State, str]:
        """With the particulars. The skill and the permissions do not count, as the agent works without them."""
        try:
            if edits := _edits(self.wirings, remove=False):
                place = "the wiring in " + " and ".join(str(edit.path) for edit in edits)
                if self.has_plugin():
                    return "outdated", f"{place} doubles the plugin"
                if _edits(self.wirings, remove=True):
                    return "outdated", f"{place} is incomplete or out of date"
                return "unwired", f"{place} is missing"
            if obstacles := self.obstacles():
                return "blocked", " ".join(obstacles)
        except SettingsError as error:
            return "unreadable", str(error)
        return ("plugin", "wired by the plugin") if self.has_plugin() else ("wired", "wired")

    def has_plugin(self) -> bool:
        """Whether a plugin that the user installed brings the server, the hooks and the skill."""
        return False

    def obstacles(self) -> list[str]:
        """What the user must still do before the wiring works. Consent is never ours to give."""
        return []

    def remarks(self) -> list[str]:
        """What the user may want to know once it works."""
        return list(self.notes)


def _edits(wirings: Wirings, remove: bool) -> list[Edit]:
    changes: dict[SettingsFile, list[Wiring]] = {}
    for file, wiring in wirings:
        changes.setdefault(file, []).append(wiring)
    edits = (_edit(file, each, remove) for file, each in changes.items())
    return [edit for edit in edits if edit.differences]


def _edit(file: SettingsFile, wirings: list[Wiring], remove: bool) -> Edit:
    def change(document: Document) -> None:
        for wiring in wirings:
            (wiring.remove if remove else wiring.add)(document)

    def apply() -> Path | None:
        """The file is read afresh, as its agent may have written it since the preview."""
        return file.write(file.changed(file.text(), change)[0])

    return Edit(file.path, file.changed(file.text(), change)[1], apply)

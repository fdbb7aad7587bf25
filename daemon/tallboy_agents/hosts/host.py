"""What is the same for every agent: planning the changes to its files, and making them."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from tallboy_agents.hosts.files import Document, SettingsFile
from tallboy_agents.hosts.wiring import Wiring


@dataclass(frozen=True)
class Edit:
    file: SettingsFile
    change: Callable[[Document], None]
    differences: list[str]

    def apply(self) -> Path | None:
        """Returns the backup. The file is read afresh, as its agent may have written it since the preview."""
        text, _ = self.file.changed(self.file.text(), self.change)
        return self.file.write(text)


class Host:
    name: ClassVar[str]
    title: ClassVar[str]
    program: ClassVar[str]

    folder: Path
    wirings: list[tuple[SettingsFile, Wiring]]
    permissions: Sequence[tuple[SettingsFile, Wiring]] = ()
    """Wirings that let the agent use tools without asking, which the user may decline."""

    def is_installed(self) -> bool:
        return self.folder.is_dir() or shutil.which(self.program) is not None

    def plan(self, remove: bool = False, permit: bool = True) -> list[Edit]:
        """Raises SettingsError if any of the agent's files is unfit, so that none is changed."""
        changes: dict[SettingsFile, list[Wiring]] = {}
        for file, wiring in [*self.wirings, *(self.permissions if permit else ())]:
            changes.setdefault(file, []).append(wiring)
        edits = (_edit(file, wirings, remove) for file, wirings in changes.items())
        return [edit for edit in edits if edit.differences]

    def obstacles(self) -> list[str]:
        """What the user must still do before the wiring works. Consent is never ours to give."""
        return []

    def remarks(self) -> list[str]:
        """What the user may want to know once it works."""
        return []


def _edit(file: SettingsFile, wirings: list[Wiring], remove: bool) -> Edit:
    def change(document: Document) -> None:
        for wiring in wirings:
            (wiring.remove if remove else wiring.add)(document)

    return Edit(file, change, file.changed(file.text(), change)[1])

"""Replacing a file with a pointer, and putting it back. No step loses a line, even if interrupted."""

import os
from pathlib import Path

from tallboy import textfiles
from tallboy.errors import InvalidParams
from tallboy.paths import STUB_BACKUP_SUFFIX
from tallboy_agents.instructions import STUB_MARK, imports, is_stub
from tallboy_agents.replacing import replace_file

POINTER = (
    STUB_MARK,
    "Tallboy holds these notes and adds the relevant ones to each prompt; search its memory for the rest.",
    "Add new notes below. `tallboy index-workspace --restore` brings the whole file back.",
)


class NotesFile:
    """A file and its backup, as they were when read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.backup = path.with_name(path.name + STUB_BACKUP_SUFFIX)
        self._original = textfiles.read_text(str(self.backup)) if self.backup.exists() else None
        self._current = self._read()
        self.is_stubbed = is_stub(self._current)
        if self.is_stubbed and self._original is None:
            raise InvalidParams(
                f"{path} is a pointer, but its backup {self.backup.name} is gone. Its memories are kept; "
                "`tallboy list --source FILE` shows them."
            )

    @property
    def has_backup(self) -> bool:
        return self._original is not None

    @property
    def has_diverged(self) -> bool:
        """Something overwrote the pointer, so neither the file nor its backup is known to be whole."""
        if self._original is None or self.is_stubbed:
            return False
        return not self._current.startswith(self._original) and self.path.exists()

    @property
    def text(self) -> str:
        """What the file would hold had it never been stubbed."""
        if self._original is None or (self.path.exists() and not self.is_stubbed):
            return self._current
        ours = {*POINTER, *map(_import_line, imports(self._original))}
        ours.update(line.rstrip() for line in self._original.splitlines() if line.startswith("@"))
        added = "\n".join(line for line in self._current.split("\n") if line not in ours).strip("\n")
        if not added.strip() or self._original.endswith(f"\n\n{added}\n"):
            return self._original
        kept = self._original.removesuffix("\n")
        return f"{kept}\n\n{added}\n"

    def stub(self) -> None:
        self._save_backup()
        # Imports stay, or the host would stop loading the files that they name.
        kept = (name for name in imports(self.text) if name.endswith(".md") or self._is_beside(name))
        pointer = "\n".join([*POINTER, *map(_import_line, kept), ""])
        replace_file(self.path, pointer.encode(), like=self.backup)

    def _is_beside(self, name: str) -> bool:
        """Whether `@name` is a file, and not a person or a package."""
        return os.path.isfile(os.path.join(self.path.parent, os.path.expanduser(name)))

    def restore(self) -> None:
        self._save_backup()
        os.replace(self.backup, self.path)

    def _read(self) -> str:
        if self.has_backup and not self.path.exists():
            return ""
        return textfiles.read_text(str(self.path))

    def _save_backup(self) -> None:
        """Afterwards the backup holds `text`: in the original's very bytes, unless notes were added."""
        if self.has_diverged:
            raise InvalidParams(
                f"{self.path} was overwritten after it was stubbed. Copy what you want to keep from "
                f"{self.backup.name} into it, then delete that backup."
            )
        if self._read() != self._current:
            raise InvalidParams(f"{self.path} changed while it was being read. Run the command again.")
        if self.text == self._original:
            return
        if self.is_stubbed:
            line_end = "\r\n" if b"\r\n" in self.backup.read_bytes() else "\n"
            replace_file(self.backup, self.text.replace("\n", line_end).encode(), like=self.backup)
        else:
            replace_file(self.backup, self.path.read_bytes(), like=self.path)


def _import_line(name: str) -> str:
    return "@" + name.replace(" ", "\\ ")

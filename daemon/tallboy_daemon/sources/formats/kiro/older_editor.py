"""Kiro's older editor: sessions in Continue's shape, whose replies are in a file for each execution."""

import base64
import hashlib
from functools import cached_property
from pathlib import Path
from typing import Any

from tallboy_daemon.sources.formats.continue_dev import ContinueParser, Item
from tallboy_daemon.sources.toolkit.content import text_of
from tallboy_daemon.sources.toolkit.decoding import string
from tallboy_daemon.sources.toolkit.folders import local_path
from tallboy_daemon.sources.toolkit.records import optional_document

_PLACEHOLDER = "On it."


class SessionParser(ContinueParser):
    @staticmethod
    def project(path: Path, document: Item) -> str | None:
        if named := local_path(document.get("workspaceDirectory") or document.get("workspacePath")):
            return named
        try:
            folder = base64.urlsafe_b64decode(path.parent.name.rstrip("_=") + "==").decode()
        except ValueError:
            return None
        return folder if folder.startswith("/") else None

    def reply(self, item: Item, text: str) -> None:
        said = self._said.get(item.get("executionId") or item["message"].get("executionId"), [])
        super().reply(item, "" if said or text.strip() == _PLACEHOLDER else text)
        for words in said:
            self.add("assistant", words)

    @cached_property
    def _said(self) -> dict[object, list[str]]:
        """By the id of each execution in the project. Their files' names do not give it."""
        files = (
            file for folder in _folders(self.path, self.cwd) for file in folder.glob("*") if file.is_file()
        )
        executions = (each for each in map(optional_document, files) if isinstance(each.get("actions"), list))
        return {
            string(execution.get("executionId")) or "": list(filter(None, map(_words, execution["actions"])))
            for execution in executions
        }


def execution_folders(path: Path) -> list[Path]:
    return _folders(path, SessionParser.project(path, optional_document(path)))


def _folders(path: Path, project: str | None) -> list[Path]:
    name = hashlib.sha256((project or "").encode(errors="replace")).hexdigest()[:32]
    folder = path.parent.parent.parent / name
    return [folder, *sorted(inner for inner in folder.glob("*") if inner.is_dir())]


def _words(action: Any) -> str:
    output = action.get("output") if isinstance(action, dict) and action.get("actionType") == "say" else None
    return text_of(output.get("message")) if isinstance(output, dict) else ""

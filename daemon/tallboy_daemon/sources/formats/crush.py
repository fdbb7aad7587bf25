"""Crush: one database in each project. A reply's row is inserted empty, and fills as the reply streams."""

import os
import re
import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from tallboy.words import Role
from tallboy_daemon.sources.base import Conversation, named_folder
from tallboy_daemon.sources.toolkit.content import epoch_ms, placeholder, text_of
from tallboy_daemon.sources.toolkit.database import Row
from tallboy_daemon.sources.toolkit.decoding import loads, string
from tallboy_daemon.sources.toolkit.folders import data_home
from tallboy_daemon.sources.toolkit.parts import Block, Call, Part, Result, Words
from tallboy_daemon.sources.toolkit.records import optional_document
from tallboy_daemon.sources.toolkit.session_tables import TableParser, TableSource
from tallboy_daemon.sources.toolkit.steps import Status

ABANDONED_SECONDS = 600
"""An unfinished reply that is untouched for this long is taken as it is."""

_FAILED = re.compile(r"^Exit code [1-9]\d*\s*(<cwd>.*</cwd>)?\s*\Z", re.MULTILINE)
_UNNAMED = ("New Session", "Untitled Session")


class _Rows(TableParser):
    """`state["open"]` has, by session, the id of the reply that is not finished."""

    required = ("session_id", "parts", "finished_at")
    identity = ("id",)
    columns = ("id", "role", "parts", "created_at", "updated_at", "is_summary_message")
    session_columns = ("title", "parent_session_id")

    @cached_property
    def _project(self) -> str | None:
        return _project(self.path.parent)

    def new_conversation(self) -> Conversation:
        title, parent = string(self.details["title"]), string(self.details["parent_session_id"])
        return Conversation(
            session=self.session,
            cwd=self._project,
            title=None if title in _UNNAMED else title,
            automatic=bool(parent),
            parent=parent,
        )

    def parse(self, record: Row) -> None:
        if self.session.startswith("title-") or record["role"] == "system":
            self.noise += 1
            return
        self._look_again(followed=True)  # A call must be known before its result.
        self._row(record, followed=False)

    def revisit(self) -> None:
        for session in list(self.state.get("open", ())):
            self.session = session
            self._look_again(followed=False)

    def _look_again(self, *, followed: bool) -> None:
        if id := self.state.get("open", {}).pop(self.session, None):
            for row in self.database.find("messages", "id", id, *self.columns):
                with self.one_record():
                    self._row(row, followed=followed)

    def _row(self, row: Row, *, followed: bool) -> None:
        role, blocks = row["role"], loads(row["parts"])
        self.set_time(row["created_at"])
        if row["is_summary_message"]:
            self.conversation.compacted = self.time
            self.noise += 1
            return
        recent = time.time() - (epoch_ms(row["updated_at"]) or 0) / 1000 < ABANDONED_SECONDS
        if role == "assistant" and recent and not any(block["type"] == "finish" for block in blocks):
            self.state.setdefault("open", {})[self.session] = row["id"]
            if not followed:
                return
        if parts := self.parts_of(
            blocks, lambda block: _part(block, "user" if role == "user" else "assistant")
        ):
            self.say_parts(self.key_for(row["id"]), parts)


def _part(block: Block, role: Role) -> Part | None:
    kind, data = block["type"], block.get("data") or {}
    if kind == "text":
        return Words(role, text_of(data["text"]))
    if kind == "reasoning":
        return Words("thinking", text_of(data.get("thinking")))
    if kind == "tool_call" and data.get("finished") is not False:
        return Call(data["name"], data.get("input"), data.get("id"))
    if kind == "tool_result":
        text = text_of(data.get("content"))
        failed = data.get("is_error") or (data.get("name") == "bash" and _FAILED.search(text[-1000:]))
        return Result(text, data.get("tool_call_id"), Status(bool(failed)), data.get("name"))
    if kind == "binary":
        return Words(role, placeholder(data.get("MIMEType"), data.get("Data")))
    return None


def _own_folder(home: Path, environment: Mapping[str, str]) -> Path:
    return named_folder(home, environment, "CRUSH_GLOBAL_DATA", data_home(home, environment) / "crush")


def _listed(home: Path, environment: Mapping[str, str]) -> dict[Path, str]:
    """The projects that Crush remembers, by the folder of their database. Of those that share one, the outermost."""
    projects = optional_document(_own_folder(home, environment) / "projects.json").get("projects")
    folders = {
        path: Path(path, string(project.get("data_dir")) or ".crush")
        for project in (projects if isinstance(projects, list) else ())
        if isinstance(project, dict) and os.path.isabs(path := string(project.get("path")) or "")
    }
    return {folders[path]: path for path in sorted(folders, key=len, reverse=True)}


def _project(folder: Path) -> str | None:
    listed = _listed(Path.home(), os.environ).get(folder)
    return listed or (str(folder.parent) if folder.name == ".crush" else None)


class Crush(TableSource):
    agent = "crush"
    file_name = "crush.db"
    parser = _Rows
    shallow = True

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        return [_own_folder(home, environment)]

    def further_roots(
        self, home: Path, environment: Mapping[str, str], projects: Sequence[Path]
    ) -> list[Path]:
        """Its own list is not complete."""
        return [*_listed(home, environment), *(project / ".crush" for project in projects)]

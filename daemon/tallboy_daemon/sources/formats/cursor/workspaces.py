"""Which project a chat of Cursor's editor belongs to. Each generation of Cursor lists that elsewhere."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from tallboy_daemon.sources.base import Unreadable
from tallboy_daemon.sources.toolkit.database import Database, open_database
from tallboy_daemon.sources.toolkit.decoding import loads_or, string
from tallboy_daemon.sources.toolkit.folders import local_path, workspace_folder

Header = dict[str, Any]


class Workspaces:
    def __init__(self, path: Path, database: Database) -> None:
        self._database, self._storage = database, path.parent.parent / "workspaceStorage"

    def folder(self, session: str, composer: Header) -> str | None:
        return (
            self._identified(self._headers.get(session, {}))
            or self._stored(self._row(session).get("workspaceId"))
            or self._identified(composer)
            or self._stored(self._listed_by.get(session))
        )

    def is_subagent(self, session: str) -> bool:
        return bool(self._row(session).get("isSubagent"))

    def _row(self, session: str) -> Header:
        rows = self._database.find("composerHeaders", "composerId", session, "workspaceId", "isSubagent")
        return rows[0] if rows else {}

    def _identified(self, header: Header) -> str | None:
        workspace = header.get("workspaceIdentifier")
        if not isinstance(workspace, dict):
            return None
        return local_path(workspace.get("uri")) or self._stored(workspace.get("id"))

    def _stored(self, name: object) -> str | None:
        return workspace_folder(self._storage / str(name)) if name else None

    @cached_property
    def _headers(self) -> dict[str, Header]:
        return _composers(self._database, "composer.composerHeaders")

    @cached_property
    def _listed_by(self) -> dict[str, str]:
        names: dict[str, str] = {}
        for path in sorted(self._storage.glob("*/state.vscdb")):
            with suppress(Unreadable), open_database(path) as database:  # It would only have named a folder.
                names |= dict.fromkeys(_composers(database, "composer.composerData"), path.parent.name)
        return names


def _composers(database: Database, key: str) -> dict[str, Header]:
    value = next((row["value"] for row in database.find("ItemTable", "key", key, "value")), None)
    listed = loads_or(value, Header()).get("allComposers")
    headers = [header for header in listed if isinstance(header, dict)] if isinstance(listed, list) else []
    return {name: header for header in headers if (name := string(header.get("composerId")))}

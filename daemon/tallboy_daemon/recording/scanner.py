"""Finds the logs that have changed since they were last read. Its methods block."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from tallboy import paths
from tallboy_daemon.recording import former_formats, roots
from tallboy_daemon.recording.roots import Root, Stamp
from tallboy_daemon.runtime import projects
from tallboy_daemon.sources import registry
from tallboy_daemon.sources.base import Source, Unreadable, cause

GENERIC = "jsonl"


class Log(Struct):
    path: str
    root: Root
    source: Source
    companions: list[str] = []
    read: str | None = None
    """Its stamp when it was last read to the end."""

    def stamp(self) -> Stamp:
        return roots.stamp(self.path, self.companions, self.source.settle_seconds)


class Scanner:
    def __init__(self, saved: dict[str, tuple[str, int, str | None]], excluded: Iterable[str]) -> None:
        self.logs: dict[str, Log] = {}
        self.problems: dict[Root, dict[str, str]] = {}
        self._saved = saved
        self._by_companion: dict[str, Log] = {}
        self._excluded = [roots.absolute(path) for path in (*excluded, paths.data_folder())]

    def scan(self, everywhere: Iterable[Root]) -> list[tuple[Log, Stamp]]:
        changed: list[tuple[Log, Stamp]] = []
        for root in everywhere:
            problems: dict[str, str] = {}
            changed += self._below(root, root.path, problems)
            self.problems[root] = problems
        return changed

    def follow(self, everywhere: list[Root], hints: Iterable[str]) -> list[tuple[Log, Stamp]]:
        changed: list[tuple[Log, Stamp]] = []
        for path in hints:
            if log := self._by_companion.get(path) or self._by_companion.get(os.path.dirname(path)):
                changed += self._below(log.root, log.path, {})
            for root in everywhere:
                if root.reaches(path) and (
                    path == root.path or not os.path.isdir(path) or root.descends(path)
                ):
                    changed += self._below(root, path, {})
        return changed

    def _below(self, root: Root, start: str, problems: dict[str, str]) -> Iterator[tuple[Log, Stamp]]:
        for path in roots.walk(root, start, problems):
            try:
                log = self.logs.get(path) or self._discover(root, path)
                if log and log.root is root and log.stamp().text != log.read:
                    self._find_companions(log)  # A log that changed may have gained some.
                    if (stamp := log.stamp()).text != log.read:
                        yield log, stamp
            except FileNotFoundError:
                continue
            except (OSError, Unreadable) as error:
                problems[path] = cause(error)

    def _find_companions(self, log: Log) -> None:
        log.companions = [str(path) for path in log.source.companions(Path(log.path))]
        self._by_companion |= dict.fromkeys(log.companions, log)

    def _discover(self, root: Root, path: str) -> Log | None:
        if not root.matches(path) or any(projects.is_within(path, folder) for folder in self._excluded):
            return None
        if not path.isascii() and path != os.fsencode(path).decode("utf-8", "replace"):
            raise Unreadable("its name is not valid UTF-8; rename it")
        roots.stamp(path)  # Refuses a FIFO before anything opens it.
        if not (source := root.source or registry.detect(Path(path))):
            return None
        agent, version, read = self._saved.pop(path, (None, None, None))
        known_later = former_formats.is_later(source) or (agent == GENERIC and not root.source)
        if agent in registry.FIRST_FORMATS and known_later and not root.names_format:
            source = registry.SOURCES[agent]
        log = self.logs[path] = Log(path, root, source)
        if (agent, version) == (source.agent, source.version):
            log.read = read
            self._find_companions(log)
        return log

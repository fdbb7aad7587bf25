"""The sessions behind a file, a line of it or a commit, each with the request that led there."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from tallboy import framing
from tallboy.errors import InvalidParams
from tallboy.methods.reading import List
from tallboy.methods.review import Blame, Blamed, Origin
from tallboy_daemon.runtime import projects, times
from tallboy_daemon.store.access import activity, filters, short_ids, steps
from tallboy_daemon.store.access.activity import Commit, Edit
from tallboy_daemon.store.access.dialogue import Turn
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import Db, Where
from tallboy_daemon.store.tables import branches, messages, teammates, wings
from tallboy_daemon.text import edits as edit_texts
from tallboy_daemon.work import extracts, outline, results
from tallboy_daemon.work.extracts import Piece

EDITS_READ = 1000
"""A line is looked for in so many of the latest edits of its file."""
BATCH = 500
REQUEST = 2000
"""Characters."""
REQUESTS = 8
"""So many of a session's latest are weighed."""


def find(db: Db, visibility: Visibility, params: Blame) -> Blamed:
    if bool(params.path) == bool(params.commit):
        raise InvalidParams("give `path` or `commit`, and not both")
    if params.text is not None and not params.text.strip():
        raise InvalidParams("`text`: a blank line cannot be traced")
    finder = _Finder(db, visibility, params)
    found = finder.by_path(params.path) if params.path else finder.by_commit(str(params.commit).lower())
    framed = None
    if params.framed:
        framed = extracts.fit([_piece(db, visibility, origin) for origin in found])[0]
    return Blamed(found, framed)


class _Finder:
    def __init__(self, db: Db, visibility: Visibility, params: Blame) -> None:
        self.db, self.visibility, self.params = db, visibility, params
        self.asked = steps.chosen(db, visibility, params)
        unfiltered = List(archived=params.archived)
        self.steps = steps.chosen(db, visibility, unfiltered)
        self.items = filters.select(db, visibility, unfiltered).where

    def by_path(self, path: str) -> list[Origin]:
        where, is_it = _matcher(self.db, self.visibility, steps.naming_file(self.asked, path), path)
        by_session, unread = defaultdict[int, list[Edit]](list), EDITS_READ
        rest: Where | None = where
        while rest and unread > 0 and len(by_session) < self.params.limit:
            batch = activity.edits(self.db, rest, limit=BATCH)
            edits = list(filter(is_it, batch))
            if self.params.text:
                edits, unread = self._writing(edits[:unread]), unread - len(edits)
            for edit in edits:
                by_session[edit.session].append(edit)
            last = batch[-1] if len(batch) == BATCH else None
            rest = where.also("(s.time, s.call) < (?, ?)", last.time, last.call) if last else None
        found = []
        for session, edits in list(by_session.items())[: self.params.limit]:
            commits = activity.commits(self.db, self.steps, session)
            following = {
                next((c.call for c in commits if (c.time, c.call) >= (e.time, e.call)), 0) for e in edits
            }
            made = [commit for commit in commits if commit.call in following]
            found.append(self._origin(edits[0], self._main_request(edits), made))
        return found

    def by_commit(self, hash: str) -> list[Origin]:
        commits = activity.commits(self.db, steps.making_commit(self.asked, hash))
        named = (c for c in commits if c.hash.startswith(hash) or hash.startswith(c.hash))
        first = {commit.session: commit for commit in reversed(list(named))}
        return [self._of_commit(commit) for commit in list(first.values())[: self.params.limit]]

    def _of_commit(self, commit: Commit) -> Origin:
        """Nobody asks why a commit was made to be told "commit it", so its edits have a say."""
        before = self.steps.also("(s.time, s.call) <= (?, ?)", commit.time, commit.call)
        edits = activity.edits(self.db, before, commit.session, EDITS_READ)
        request = self._request(commit)
        if self.params.text and (writing := self._writing(edits)):
            request = self._request(writing[0])
        elif edits and (not request or request.time > edits[0].time or outline.is_routine(request.text)):
            request = self._request(edits[0]) or request
        return self._origin(commit, request, [commit])

    def _main_request(self, edits: Sequence[Edit]) -> Turn | None:
        """The one behind most of a session's edits, since the last is often an afterthought. For a line, the last."""
        followed: list[tuple[int, Turn]] = []
        while edits and len(followed) < REQUESTS and (request := self._request(edits[0])):
            earlier = [] if self.params.text else [edit for edit in edits[1:] if edit.time < request.time]
            followed.append((len(edits) - len(earlier), request))
            edits = earlier
        typed = [each for each in followed if not outline.opens_with_paste(each[1].text)]
        return max(typed or followed, key=lambda each: each[0])[1] if followed else None

    def _writing(self, edits: Sequence[Edit]) -> list[Edit]:
        line = str(self.params.text).strip()
        return [edit for edit in edits if edit_texts.wrote(messages.text(self.db, edit.call), line)]

    def _request(self, step: Edit | Commit) -> Turn | None:
        return outline.request_before(self.db, self.items, step.session, step.call)

    def _origin(self, step: Edit | Commit, request: Turn | None, commits: Sequence[Commit]) -> Origin:
        heading = activity.heading(self.db, step.session)
        return Origin(
            session=heading.name,
            agent=heading.agent,
            author=teammates.author(self.db, step.wing),
            wing=wings.name_of(self.db, step.wing),
            time=times.to_datetime(step.time),
            branch=branches.at(self.db, step.session, step.time),
            request=request.whole(self.db)[:REQUEST] if request else None,
            request_id=request.id if request else None,
            commits=[commit.hash for commit in commits],
        )


def _matcher(db: Db, visibility: Visibility, where: Where, path: str) -> tuple[Where, Callable[[Edit], bool]]:
    """A relative path matches the end of any. A whole one also names that file in its project's other checkouts."""
    path = path.replace("\\", "/")
    if not re.match(r"[/~]|[A-Za-z]:/", path):
        ending = "/" + posixpath.normpath(path)
        return where, lambda edit: ("/" + posixpath.normpath(edit.path.replace("\\", "/"))).endswith(ending)
    project = projects.locate(posixpath.dirname(path))
    real = posixpath.join(project.folder, posixpath.basename(path))
    wing = wings.find(db, visibility.user, project)
    folders = wings.folders(db, wing) if wing else []
    its_wings = visibility.wings_named(db, wings.name_of(db, wing)) if wing else ()
    inside = results.within(real, [*_checkout(project.folder), *folders])

    def is_it(edit: Edit) -> bool:
        logged = edit.path.replace("\\", "/")
        if logged in (path, real):
            return True
        if not inside or edit.wing not in its_wings:
            return False
        known = results.within(logged, folders)
        return known == inside if known else logged.endswith(f"/{inside}")

    return activity.in_wings_or_at(where, its_wings, (path, real)), is_it


def _checkout(folder: str) -> list[str]:
    """The root of the clone or worktree that holds the folder, if any does."""
    while folder != (parent := posixpath.dirname(folder)):
        if os.path.exists(posixpath.join(folder, ".git")) and not projects.holds_home(folder):
            return [folder]
        folder = parent
    return []


def _piece(db: Db, visibility: Visibility, origin: Origin) -> Piece:
    facts = [
        origin.time.astimezone().date().isoformat(),
        *framing.by(origin.author),
        f"{origin.agent or ''} session {short_ids.of_session(db, visibility, origin.session)}".lstrip(),
        f"wing {origin.wing}",
        *([f"branch {origin.branch}"] if origin.branch else []),
        *(f"commit {hash[: results.SHORT_HASH]}" for hash in origin.commits[-3:]),
        *([f"request {origin.request_id}"] if origin.request_id else []),
    ]
    return Piece(label=None, facts=tuple(facts), text=extracts.cut(origin.request or "", 500))

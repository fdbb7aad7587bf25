"""A period by project, as Markdown: what was asked, committed and left failing, and the errors that recur."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from tallboy.display import shorten
from tallboy.errors import InvalidParams
from tallboy.methods.reading import List
from tallboy.methods.review import Digest, DigestText, WingFigures
from tallboy.wording import count
from tallboy_daemon.runtime import times
from tallboy_daemon.store.access import activity, dialogue, filters, steps
from tallboy_daemon.store.access.activity import Commit, Edit, Heading, Run
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import EACH, Db, Where, array
from tallboy_daemon.store.tables import wings
from tallboy_daemon.work import outline, results

WEEK = 7 * times.DAY
WINGS = 8
"""So many of the busiest are told in full. The others get their figures."""
LINES, ERRORS = 8, 3
"""Of each kind in a wing, where there are several wings."""
AMONG = 400
"""A session's request is looked for among so many of its messages."""

T = TypeVar("T", Heading, Edit, Commit, Run)


def build(db: Db, visibility: Visibility, params: Digest) -> DigestText:
    until = times.parse(params.until, "until", whole_day=True) if params.until else times.now()
    since = times.parse(params.since, "since") if params.since else until - WEEK
    if since > until:
        raise InvalidParams("`since` is later than `until`" if params.until else "`since` is in the future")
    period = _Period(db, visibility, params.wing, since, until)
    figures = {wing: period.figures(wing) for wing in period.sessions}
    busiest = sorted(figures, key=lambda wing: (-figures[wing].sessions, figures[wing].wing))
    first, last = (times.to_datetime(each).astimezone().date() for each in (since, until))
    lines = [
        f"# Work from {first} to {last}",
        *(() if figures else ("", "No session was recorded in that time.")),
    ]
    for wing in busiest[:WINGS]:
        lines += ["", f"## {shorten(figures[wing].wing, results.LINE)}", "", _sentence(figures[wing])]
        lines += period.details(wing, most=4 if len(figures) == 1 else 1)
    if rest := [figures[wing] for wing in busiest[WINGS:]]:
        lines += ["", "## Other projects", ""]
        lines += [f"- {shorten(each.wing, results.LINE)}: {_sentence(each)}" for each in rest]
    return DigestText(
        text="\n".join(lines),
        since=times.to_datetime(since),
        until=times.to_datetime(until),
        wings=[figures[wing] for wing in busiest],
    )


class _Period:
    """Everything is by wing."""

    def __init__(self, db: Db, visibility: Visibility, wing: str | None, since: int, until: int) -> None:
        self.db, self.since, self.until = db, since, until
        selection = filters.select(db, visibility, List(wing=wing))
        self.said = selection.where.also("+i.time BETWEEN ? AND ?", since, until)
        done = steps.chosen(db, visibility, List(wing=wing)).also("s.time BETWEEN ? AND ?", since, until)
        spoken = visibility.sessions().also(
            f"+s.wing IN {EACH} AND s.automatic IS NOT 1 AND s.ended >= ? AND s.started <= ? AND EXISTS ("
            "SELECT 1 FROM turns t CROSS JOIN items i INDEXED BY items_by_message ON i.message = t.message "
            f"WHERE t.session = s.id AND t.position >= ? AND +i.session = s.id AND {self.said.sql})",
            *(array(selection.wings), since, until, since * 1000, *self.said.params),
        )
        self.sessions = _by_wing(activity.headings(db, spoken))
        self.edits = _by_wing(activity.edits(db, done))
        self.commits = _by_wing(
            {(c.wing, c.hash[: results.SHORT_HASH]): c for c in activity.commits(db, done)}.values()
        )
        self.failing = _by_wing(results.unmended(activity.runs(db, done)))
        self.counts = activity.counts(db, done)
        self.errors = _recurring(db, done)

    def figures(self, wing: int) -> WingFigures:
        commands, failures = self.counts.get(wing, (0, 0))
        return WingFigures(
            wing=wings.name_of(self.db, wing),
            sessions=len(self.sessions[wing]),
            files=len(results.changed(self.db, self.edits[wing])),
            commits=len(self.commits[wing]),
            commands=commands,
            failures=failures,
            failing=len(self.failing[wing]),
        )

    def details(self, wing: int, most: int) -> Iterator[str]:
        db, sessions, commits, failing = self.db, self.sessions[wing], self.commits[wing], self.failing[wing]
        asked = dict.fromkeys(filter(None, map(self._request, sessions[: LINES * most])))
        yield from _listed("Asked", list(asked)[::-1], len(sessions) - LINES * most)
        made = results.committed(db, commits[-LINES * most :])
        yield from _listed("Committed", [each.text for each in made], len(commits) - LINES * most)
        left = results.failing(db, failing[: ERRORS * most])
        yield from _listed("Left failing", [each.text for each in left], len(failing) - len(left))
        yield from _listed("Errors that came back", list(islice(self._errors(wing), ERRORS * most)), 0)

    def _request(self, session: Heading) -> str | None:
        later = (self.since * 1000, dialogue.FAR)
        for among in (AMONG // 40, AMONG):  # Most come first.
            prompts = dialogue.said(
                self.db, self.said, session.session, ("user",), among=among, between=later, limit=5
            )
            if telling := next((turn.text for turn in prompts if not outline.is_routine(turn.text)), None):
                return shorten(telling, results.LINE)
        return next((shorten(t.text, results.LINE) for t in prompts if outline.is_request(t.text)), None)

    def _errors(self, wing: int) -> Iterator[str]:
        for term, sessions, calls in self.errors[wing]:
            (stored,) = steps.load(self.db, calls[:1])
            if line := results.error_line(steps.output(self.db, stored), term):
                yield f"{line} ({count(len(calls), 'time')} in {count(sessions, 'session')})"


def _recurring(db: Db, done: Where) -> dict[int, list[tuple[int, int, list[int]]]]:
    """The errors of several sessions, or of three runs: each term, its number of sessions and its calls."""
    met = defaultdict[tuple[int, int], dict[int, int]](dict)
    for term, wing, session, call in activity.errors(db, done):
        met[wing, term][call] = session
    found, told = defaultdict(list), set[int]()
    repeated = (each for each in met.items() if len(each[1]) > 1)
    for (wing, term), calls in sorted(repeated, key=lambda each: (-len({*each[1].values()}), -len(each[1]))):
        sessions = len({*calls.values()})
        if (sessions > 1 or len(calls) > 2) and told.isdisjoint(calls):  # An error has several lines.
            found[wing].append((term, sessions, list(calls)))
            told.update(calls)
    return found


def _by_wing(found: Iterable[T]) -> dict[int, list[T]]:
    groups = defaultdict(list)
    for each in found:
        groups[each.wing].append(each)
    return groups


def _sentence(figures: WingFigures) -> str:
    parts = [count(figures.sessions, "session")]
    parts += [f"{count(figures.files, 'file')} changed"] * bool(figures.files)
    parts += [count(figures.commits, "commit")] * bool(figures.commits)
    parts += [f"{figures.failures:,} of {count(figures.commands, 'command')} failed"] * bool(figures.failures)
    return ", ".join(parts) + "."


def _listed(title: str, lines: Sequence[str], more: int) -> list[str]:
    rest = [f"- and {more:,} more"] * (more > 0)
    return ["", f"{title}:", *(f"- {line}" for line in lines), *rest] if lines else []

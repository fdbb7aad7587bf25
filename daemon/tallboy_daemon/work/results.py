"""What came of some steps: the files changed, the commits, and what still fails."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from msgspec import Struct

from tallboy.display import shorten
from tallboy_daemon.store.access import steps
from tallboy_daemon.store.access.activity import Commit, Edit, Run
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import wings
from tallboy_daemon.store.tables.steps import error_term
from tallboy_daemon.text import error_lines

SHORT_HASH, LINE = 7, 140

_WORKTREE = re.compile(r"\A\.?(?:[\w.]+/)?worktrees/[^/]+/")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_INLINE_SCRIPT = re.compile(r""" (?:-[ce]|--eval) ["']| -$|<<""")
"""A probe that was written for one run."""
_WRAPPER = re.compile(r"(?:^|(?<=&& ))\S+ (?:run|exec)(?: --)? ")
"""`uv run pytest` that passes mends `pytest`."""
_VERB = re.compile(r"[\w:-]+")
_ECHOED = re.compile(r"^(?:\[[^\n]*? ([0-9a-f]{7}\w*)\]|([0-9a-f]{7}\w*)) (.+)", re.MULTILINE)
_MESSAGE = re.compile(
    r"""^(?>.*?\bcommit\b).*? (?:-\w*m|--message)[ =]?(?:"\$\(cat <<\S+\n\s*(.+)|(["'])(.+?)(?:\2|$))""",
    re.MULTILINE,
)
"""Only a line's first `commit` is tried, or a long line of them would take the square of its length."""


class Told(Struct):
    """A line about a step, and the messages that it quotes."""

    text: str
    id: str
    quoted: list[int]


def changed(db: Db, edits: Sequence[Edit]) -> dict[str, Edit]:
    """The latest edit of each file, by its path in the project. Files outside it come last."""
    folders = {wing: wings.folders(db, wing) for wing in {edit.wing for edit in edits}}
    latest: dict[str, Edit] = {}
    for edit in edits:
        latest.setdefault(within(edit.path, folders[edit.wing]) or edit.path, edit)
    return dict(sorted(latest.items(), key=lambda each: each[0].startswith("/")))


def within(path: str, folders: Sequence[str]) -> str | None:
    """The path from the root of its checkout, if it lies in one of these folders or is relative already."""
    path = path.replace("\\", "/")
    if not path.startswith(("/", "~")) and path[1:3] != ":/":
        return path.removeprefix("./")
    for folder in folders:
        if path.startswith(f"{folder}/"):
            return _WORKTREE.sub("", path[len(folder) + 1 :])
    return None


def committed(db: Db, commits: Sequence[Commit]) -> list[Told]:
    """Each with its subject, as git gave it back or else as the command has it.

    They are oldest first. Of those with one subject only the last is told, since the others were amended or rebased.
    """
    told: dict[str, Told] = {}
    for commit, stored in zip(commits, steps.load(db, [commit.call for commit in commits]), strict=True):
        short = commit.hash[:SHORT_HASH]
        lines = _ECHOED.finditer(steps.output(db, stored))
        echoed = next((line[3] for line in lines if (line[1] or line[2]).startswith(short)), None)
        typed = _MESSAGE.search(stored.step.command or "")
        subject = echoed or ((typed[1] or typed[3]) if typed else "")
        told.pop(subject, None)
        quoted = [commit.call, commit.result]
        told[subject or short] = Told(shorten(f"{short} {subject}", LINE), stored.step.id, quoted)
    return list(told.values())


def failing(db: Db, failures: Sequence[Run]) -> list[Told]:
    """Each command with the line that best tells its error."""
    told = []
    for run, stored in zip(failures, steps.load(db, [run.call for run in failures]), strict=True):
        error = error_line(steps.output(db, stored))
        text = shorten(run.gist, LINE) + (f" -> {error}" if error else "")
        quoted = [stored.call, stored.result] if stored.result and error else [stored.call]
        told.append(Told(text, stored.step.result or stored.step.id, quoted))
    return told


def error_line(output: str, term: int | None = None) -> str:
    """The most telling; with a term, the one that is known by it."""
    lines = error_lines.telling(output) or output.rpartition("\nOutput:")[2].strip().splitlines()[-1:]
    if term is not None:
        lines = [line for line in lines if term in map(error_term, error_lines.signatures(line, failed=True))]
    return shorten(lines[0], LINE) if lines else ""


class _Purpose(Struct, frozen=True):
    """A command without its options: `npm run test`, and the files that it is given."""

    verbs: tuple[str, ...]
    paths: tuple[str, ...]

    def covers(self, failed: "_Purpose") -> bool:
        """Whether its passing shows that the other would pass: it is the same, or runs more."""
        shared = len(self.verbs)
        is_same = self.verbs == failed.verbs or (shared > 1 and self.verbs == failed.verbs[:shared])
        return is_same and (not self.paths or any(path.startswith(self.paths) for path in failed.paths))


def _purposes(gist: str) -> list[_Purpose]:
    found = []
    for part in _QUOTED.sub("", gist).split("&&"):
        words = [word for word in part.split() if "=" not in word and word != "-m"] or [""]
        verbs = [words[0].rpartition("/")[2]]
        for word in words[1:4]:
            if word.startswith("-") or not _VERB.fullmatch(word):
                break
            verbs.append(word)
        paths = (word.removeprefix("./").rstrip(".") for word in words[1:] if "/" in word or "." in word)
        found.append(_Purpose(tuple(verbs), tuple(path for path in paths if path)))
    return found


def unmended(runs: Sequence[Run]) -> list[Run]:
    """The latest failure of each purpose that nothing later has passed, newest first. `runs` are oldest first."""
    purposes_of = cache(_purposes)
    later: dict[tuple[int, str], set[_Purpose]] = defaultdict(set)
    with_failures = {run.wing for run in runs if run.failed}
    found = []
    for run in reversed(runs):
        if run.wing not in with_failures:
            continue
        purposes = purposes_of(run.gist)
        if run.failed and _INLINE_SCRIPT.search(run.gist):
            continue
        if run.failed:
            purposes = purposes[-1:]  # Only the whole chain's passing shows that it is mended.
            if any(each.covers(purposes[0]) for each in later[run.wing, purposes[0].verbs[0]]):
                continue
            found.append(run)
        else:
            purposes = [*purposes, *purposes_of(_WRAPPER.sub("", run.gist))]
        for purpose in purposes:
            later[run.wing, purpose.verbs[0]].add(purpose)
    return found

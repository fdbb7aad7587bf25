"""`how`: the commands that served a purpose, their variants folded."""

import re
from collections import defaultdict
from enum import IntEnum

from tallboy.methods.fixing import How, KnownCommand
from tallboy_daemon.runtime import times
from tallboy_daemon.search import query
from tallboy_daemon.store.access import failures, steps
from tallboy_daemon.store.access.failures import Runs
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.text import gists

MAX_TERMS = 6
DESCRIBED = 100
"""Calls that are looked at for what the agent said they were for."""
VARIANTS = 500
SHORT = 80
ANY_COMMAND = frozenset(
    "run running execute command commands use here way project app repo code dependencies suite locally".split()  # noqa: SIM905
)
"""Words of a question that no command needs to have."""
OTHER_NAMES = {
    "test": ("spec", "jest", "mocha", "tox", "phpunit"),
    "format": ("fmt", "prettier", "black"),
    "lint": ("ruff", "clippy", "flake8", "rubocop"),
}
"""The commonest purposes, which programs do not always have in their names."""

_ENDING = re.compile(r"(?<=\w\w)(?:([mnpt])\1(?:ing|ed|er)|(?<=\w{4})(?:ing|ed|er|ments?|ions?|e?s|e))$")
_TAKES_BRANCH = re.compile(r"git (?:push|pull|fetch|checkout|switch|merge|rebase|branch) ")

Family = tuple[tuple[str, ...], ...]
"""The actions that variants share."""


class Fit(IntEnum):
    BY_FILE = 0
    """As `gofmt a_test.go` has to do with tests. It counts only if nothing fits better."""
    BY_DESCRIPTION = 1
    BY_ACTION = 2


def known(db: Db, visibility: Visibility, params: How) -> list[KnownCommand]:
    """A command serves if it has the query's words, or if the agent described it with them."""
    terms = query.terms(params.query[: query.MAX_CHARACTERS])
    terms = [term for term in terms if " " not in term or not term.isascii()]
    if not (terms := ([term for term in terms if term not in ANY_COMMAND] or terms)[:MAX_TERMS]):
        return []
    words = [(stem, *OTHER_NAMES.get(stem, ())) for stem in map(_stem, terms)]
    where = steps.chosen(db, visibility, params)
    descriptions = failures.descriptions(db, where, terms, DESCRIBED)
    stems = [stem for stem, *_ in words]
    described = {gist for gist, said in descriptions if any(stem in said.lower() for stem in stems)}
    candidates = described.union(failures.gists_with(db, words))
    families: dict[Family, list[Runs]] = defaultdict(list)
    fits: dict[Family, Fit] = {}
    for gist, runs in failures.runs(db, where, candidates, VARIANTS).items():
        if served := _serving(runs.gist, words, is_described=gist in described):
            fit, family = served
            families[family].append(runs)
            fits[family] = max(fits.get(family, fit), fit)

    def order(family: Family) -> tuple[int, ...]:
        passes = sum(each.passes for each in families[family])
        return not passes, -fits[family], -passes, -max(each.last for each in families[family])

    fitting = [family for family in families if fits[family] > Fit.BY_FILE] or list(families)
    return [_folded(db, families[family]) for family in sorted(fitting, key=order)[: params.limit]]


def _stem(term: str) -> str:
    return _ENDING.sub(lambda found: found[1] or "", term).replace(" ", "")


def _serving(gist: str, words: list[tuple[str, ...]], *, is_described: bool) -> tuple[Fit, Family] | None:
    def has(text: str) -> list[bool]:
        return [any(spelling in text for spelling in spellings) for spellings in words]

    actions = dict.fromkeys(_action(part) for part in gists.parts(gist) if not gists.looks(part))
    own = tuple(action for action in actions if any(has(" ".join(action).lower())))
    has_all = all(has(gist.lower()))
    if own and has_all:
        return Fit.BY_ACTION, own
    if is_described:
        return Fit.BY_DESCRIPTION, tuple(actions)[-1:]
    is_plain = len(gist) <= SHORT and not re.search("['\"]", gist)
    return (Fit.BY_FILE, tuple(actions)) if has_all and is_plain else None


def _action(part: str) -> tuple[str, ...]:
    """Without the name of a branch or a remote, which may have any word in it."""
    action = gists.action(part)
    return action[:2] if _TAKES_BRANCH.match(" ".join(action)) else action


def _folded(db: Db, variants: list[Runs]) -> KnownCommand:
    usual = max(variants, key=lambda each: (each.passes, -len(each.gist)))
    latest = max(variants, key=lambda each: each.last)
    step = steps.load(db, [latest.call])[0].step
    return KnownCommand(
        command=usual.gist,
        runs=sum(each.runs for each in variants),
        failures=sum(each.failures for each in variants),
        last=times.to_datetime(latest.last),
        session=step.session,
        author=step.author,
        variants=len(variants),
    )

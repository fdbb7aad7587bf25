"""One import: who asked for it, where it may write, and what it has brought so far."""

from dataclasses import dataclass, field

from tallboy.methods.transfer import Imported
from tallboy.settings import Settings
from tallboy_daemon.privacy.eraser import Eraser
from tallboy_daemon.recording.reader import Reader
from tallboy_daemon.runtime.progress import Meter
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.exchange.imported import Tally
from tallboy_daemon.text.surrogates import storable

MAX_PROBLEMS = 50
_REMARKS = {
    "walled": "what belongs in another, private wing was left out; import it without `cwd`",
    "flushed": "what is older than a flush was left out ({})",
    "refused": "what was forgotten, is older than a flush, was said during a pause or belongs to an excluded "
    "project was left out ({})",
    "unsure": "an earlier Tallboy did not note whether it forgot, skipped or let expire what this store has; "
    "that was kept ({}). Repeat any `forget` here",
    "spared": "what only this store had was kept, although a `forget` or `flush` in the other store selects it "
    "({}); repeat that here to erase it",
    "unaligned": "text that one store forgot may remain in {} items, such as {}; repeat `forget --text` here",
    "rivals": "both stores edited the same memory ({}); the earlier edit is kept as a superseded memory",
    "unmatched": "the stores' owners have different names, so a message that both had read and one has forgotten "
    "may remain; repeat any `forget` by id or text here",
}
"""What to say of each field of the tally that is set."""


def problems_of(tally: Tally) -> list[str]:
    return [
        remark.format(*((len(found), min(found)[:200]) if isinstance(found, set) else (found,)))
        for name, remark in _REMARKS.items()
        if (found := getattr(tally, name))
    ]


@dataclass
class Job:
    store: Store
    reader: Reader
    eraser: Eraser
    settings: Settings
    visibility: Visibility
    """As it was at the start, so that a private wing which the import itself brings is not hidden from it."""
    wing: str | None
    """Everything goes here, if given."""
    meter: Meter
    tally: Tally = field(default_factory=Tally)
    problems: list[str] = field(default_factory=list)

    def result(self) -> Imported:
        tally = self.tally
        problems = [storable(problem) for problem in self.problems[:MAX_PROBLEMS]]
        if len(self.problems) > MAX_PROBLEMS:
            problems.append(f"and {len(self.problems) - MAX_PROBLEMS} more problems")
        return Imported(
            sessions=len(tally.sessions),
            messages=tally.messages,
            memories=tally.memories,
            erased=tally.erased,
            unparsed=tally.unparsed,
            problems=problems + problems_of(tally),
        )

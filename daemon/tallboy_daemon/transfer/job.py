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
        if tally.walled:
            problems.append("what belongs in another, private wing was left out; import it without `cwd`")
        if tally.flushed:
            problems.append(f"what is older than a flush was left out ({tally.flushed})")
        if tally.refused:
            problems.append(
                "what was forgotten, is older than a flush, was said during a pause or belongs to an excluded "
                f"project was left out ({tally.refused})"
            )
        if tally.unsure:
            problems.append(
                "an earlier Tallboy did not note whether it forgot, skipped or let expire what this store has; "
                f"that was kept ({tally.unsure}). Repeat any `forget` here"
            )
        if tally.spared:
            problems.append(
                "what only this store had was kept, although a `forget` or `flush` in the other store selects it "
                f"({tally.spared}); repeat that here to erase it"
            )
        if tally.unaligned:
            problems.append(
                f"text that one store forgot may remain in {len(tally.unaligned)} items, such as "
                f"{min(tally.unaligned)}; repeat `forget --text` here"
            )
        if tally.rivals:
            problems.append(
                f"both stores edited the same memory ({tally.rivals}); the earlier edit is kept as a superseded memory"
            )
        if tally.unmatched:
            problems.append(
                "the stores' owners have different names, so a message that both had read and one has forgotten "
                "may remain; repeat any `forget` by id or text here"
            )
        return Imported(
            sessions=len(tally.sessions),
            messages=tally.messages,
            memories=tally.memories,
            erased=tally.erased,
            unparsed=tally.unparsed,
            problems=problems,
        )

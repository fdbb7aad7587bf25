"""One import: who asked for it, where it may write, and what it has brought so far."""

from dataclasses import dataclass, field

from tallboy.methods.transfer import Imported
from tallboy.settings import Settings
from tallboy_daemon.progress import Meter
from tallboy_daemon.recording.drawers import storable
from tallboy_daemon.recording.reader import Reader
from tallboy_daemon.store.database import Store
from tallboy_daemon.store.visibility import Visibility

MAX_PROBLEMS = 50


@dataclass
class Job:
    store: Store
    reader: Reader
    settings: Settings
    seen: Visibility
    """As it was at the start, so that a private wing which the import itself brings is not hidden from it."""
    wing: str | None
    """Everything goes here, if given."""
    meter: Meter
    sessions: set[tuple[str, str]] = field(default_factory=set)
    """The user and name of each session that gained something."""
    messages: int = 0
    memories: int = 0
    erased: int = 0
    unparsed: int = 0
    walled: bool = False
    """Something was left out because it belongs in a hidden wing."""
    problems: list[str] = field(default_factory=list)

    def result(self) -> Imported:
        problems = [storable(problem) for problem in self.problems[:MAX_PROBLEMS]]
        if len(self.problems) > MAX_PROBLEMS:
            problems.append(f"and {len(self.problems) - MAX_PROBLEMS} more problems")
        if self.walled:
            problems.append("what belongs in another, private wing was left out; import it without `cwd`")
        return Imported(
            sessions=len(self.sessions),
            messages=self.messages,
            memories=self.memories,
            erased=self.erased,
            unparsed=self.unparsed,
            problems=problems,
        )

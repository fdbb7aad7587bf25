"""Tells what has changed. New items only get higher ids; triggers count every other change, by block of ids."""

from collections.abc import Iterable

from msgspec import Struct

from tallboy_daemon.store.engine.sql import Db, next_id, one

BLOCK = 1024
"""As in the schema's `revise` trigger."""


class Version(Struct, frozen=True):
    """Of a snapshot. No number ever falls."""

    revision: int = 0
    """The sum of `blocks`."""
    newest: int = 0
    """The highest id that an item has had."""
    blocks: dict[int, int] = {}
    """How often each has changed."""

    def is_after(self, other: "Version") -> bool:
        return (self.revision, self.newest) > (other.revision, other.newest)

    def since(self, older: "Version") -> list[range]:
        """The ids that are new or may have changed, in rising order."""
        changed = () if self.revision == older.revision else self.blocks.items() - older.blocks.items()
        end, spans = self.newest + 1, list[range]()
        for start, stop in sorted(
            [(older.newest + 1, end), *((n * BLOCK, (n + 1) * BLOCK) for n, _ in changed)]
        ):
            if spans and start <= spans[-1].stop:
                start, stop = spans[-1].start, max(stop, spans.pop().stop)
            spans.append(range(start, min(stop, end)))
        return [span for span in spans if span]


def current(db: Db, known: Version) -> Version:
    revision = int(one(db, "SELECT total(revision) FROM revisions"))
    sql = "SELECT block, revision FROM revisions"
    blocks = known.blocks if revision == known.revision else dict(db.execute(sql))
    return Version(revision, next_id(db, "items") - 1, blocks)


def bump(db: Db, items: Iterable[int] | None = None) -> None:
    """For a change to the indexes alone: of these items, or of all."""
    changed = range(0, next_id(db, "items"), BLOCK) if items is None else items
    db.executemany("INSERT INTO revise VALUES (?)", {(item - item % BLOCK,) for item in changed})

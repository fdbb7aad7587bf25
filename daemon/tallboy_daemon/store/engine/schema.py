"""Numbered migrations. The store's format is the number of the last one applied."""

from collections.abc import Callable
from importlib import import_module
from itertools import groupby
from pathlib import Path

from tallboy.errors import StoreError
from tallboy_daemon.store.engine.sql import Db

APPLICATION_ID = 0x54424F59  # "TBOY"
CODE_WEIGHT = 20
"""In the progress, a step in Python counts as this many in SQL."""

Report = Callable[[int, int], None]
"""Takes how much is done, and of how much. It raises if the work is to stop."""
Step = str | Callable[[Db, Report], None]


def migrations() -> list[list[Step]]:
    """A migration is all the files that begin with its number: SQL, or Python with a `run(db, report)`."""
    files = sorted(Path(__file__).with_name("migrations").glob("[0-9]*.*"))
    steps = [file for file in files if file.suffix in (".sql", ".py")]
    numbered = groupby(steps, key=lambda file: file.name.partition("_")[0])
    return [[_step(file) for file in parts] for _, parts in numbered]


def _step(file: Path) -> Step:
    if file.suffix == ".sql":
        return file.read_text("utf-8")
    run: Step = import_module(f"{__package__}.migrations.{file.stem}").run
    return run


def check(db: Db) -> int:
    """The store's format. Refuses a file that is not ours to change."""
    version: int = db.pragma("user_version")
    empty = not db.execute("SELECT count(*) FROM sqlite_schema").get
    if not empty and db.pragma("application_id") != APPLICATION_ID:
        raise StoreError(f"{db.filename} is another program's database. Move it away, or set TALLBOY_HOME.")
    if version > len(migrations()):
        raise StoreError(
            f"{db.filename} has format {version}, from a newer Tallboy; this one reads up to format "
            f"{len(migrations())}. Upgrade Tallboy. The store was not changed."
        )
    return version


def unreported(done: int, total: int) -> None:
    """For work that nobody waits for."""


def migrate(db: Db, report: Report = unreported) -> None:
    """Foreign keys are not enforced meanwhile, so that a table can be replaced."""
    steps = [step for migration in migrations()[check(db) :] for step in migration]
    weights = [1 if isinstance(step, str) else CODE_WEIGHT for step in steps]
    with db:
        for n, step in enumerate(steps):
            within = part(report, sum(weights[:n]), weights[n], sum(weights))
            if isinstance(step, str):
                db.execute(step).fetchall()
            else:
                step(db, within)
            within(1, 1)
        if steps:
            db.pragma("application_id", APPLICATION_ID)
            db.pragma("user_version", len(migrations()))


def part(report: Report, start: int, size: int, whole: int) -> Report:
    """For a stretch of the work, which counts in its own unit."""
    return lambda done, total: report(start * max(total, 1) + size * min(done, total), whole * max(total, 1))

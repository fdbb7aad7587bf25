"""Numbered migrations. The store's format is the number of the last one applied."""

from itertools import groupby
from pathlib import Path

from tallboy.errors import StoreError
from tallboy_daemon.store.engine.sql import Db

APPLICATION_ID = 0x54424F59  # "TBOY"


def migrations() -> list[str]:
    """A migration is all the files that begin with its number, one for each subject."""
    files = sorted(Path(__file__).with_name("migrations").glob("*.sql"))
    numbered = groupby(files, key=lambda file: file.name.partition("_")[0])
    return ["\n".join(file.read_text("utf-8") for file in parts) for _, parts in numbered]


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


def migrate(db: Db) -> None:
    done = check(db)
    for number, script in enumerate(migrations()[done:], done + 1):
        with db:
            db.execute(script)
            db.pragma("application_id", APPLICATION_ID)
            db.pragma("user_version", number)

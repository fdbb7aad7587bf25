"""Numbered migrations. The store's format is the number of the last one applied."""

from importlib import resources

from tallboy.errors import StoreError
from tallboy_daemon.store.sql import Db

APPLICATION_ID = 0x54424F59  # "TBOY"


def migrations() -> list[str]:
    folder = resources.files(__package__) / "migrations"
    return [file.read_text("utf-8") for file in sorted(folder.iterdir(), key=lambda file: file.name)]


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

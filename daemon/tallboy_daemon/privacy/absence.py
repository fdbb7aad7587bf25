"""Looks for a text in every file of ours. It trusts no index, and no list of where text is kept."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

import apsw

from tallboy import paths
from tallboy_daemon.sources.base import Unreadable, cause
from tallboy_daemon.sources.toolkit.database import is_database
from tallboy_daemon.sources.toolkit.streams import chunks, open_log
from tallboy_daemon.store.engine import frames, wal
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import backups
from tallboy_daemon.store.upkeep import scanning
from tallboy_daemon.text.surrogates import storable


def search(db: Db, text: str) -> tuple[list[str], list[str]]:
    """The files that hold it, and a problem for each that could not be searched."""
    text = storable(text)
    escaped = [json.dumps(text, ensure_ascii=only_ascii)[1:-1] for only_ascii in (False, True)]
    spellings = list(dict.fromkeys([text, *escaped]))
    needles = [spelling.encode() for spelling in spellings]
    store, found, problems = paths.store_file(), [], []
    try:
        if _holds(scanning.pages(db), needles) or scanning.holds(db, spellings):
            found.append(store)
    except apsw.CorruptError as error:
        problems.append(f"{store} cannot be searched: {error}")
    # Closing a descriptor of these would drop the daemon's locks on them.
    locked = [path for path in (db.filename, f"{db.filename}-shm", paths.lock_file()) if os.path.exists(path)]
    for path in dict.fromkeys(_files([paths.data_folder(), wal.path(store), *backups.everyones(db)])):
        try:
            if not any(os.path.samefile(path, other) for other in locked) and _is_in(
                path, spellings, needles
            ):
                found.append(path)
        except FileNotFoundError:
            continue  # It has just gone.
        except (OSError, Unreadable) as error:
            problems.append(f"{path} cannot be searched: {cause(error)}")
        except (apsw.Error, UnicodeDecodeError):
            problems.append(f"{path} cannot be searched: it is not a sound store")
    return sorted(found), problems


def _files(places: list[str]) -> Iterator[str]:
    for place in places:
        below = (os.path.join(folder, name) for folder, _, names in os.walk(place) for name in names)
        yield from filter(os.path.isfile, [place, *below])


def _is_in(path: str, spellings: list[str], needles: list[bytes]) -> bool:
    with open_log(Path(path)) as file:
        if _holds(chunks(file, 0), needles):
            return True
        file.seek(0)
        if not is_database(file.read(100)):
            return False
    uri = f"{Path(path).as_uri()}?immutable=1"
    with closing(apsw.Connection(uri, apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)) as backup:
        frames.add_function(backup)
        return scanning.holds(backup, spellings)


def _holds(parts: Iterable[bytes], needles: list[bytes]) -> bool:
    """As they stand, or in any frame among them, whether or not anything refers to it."""
    longest, data = max(frames.MOST_BYTES, *map(len, needles)), b""
    for part in parts:
        data = data[-longest:] + part
        if any(needle in each for each in chain([data], frames.found_in(data)) for needle in needles):
            return True
    return False

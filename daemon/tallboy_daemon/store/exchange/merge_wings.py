"""Finds each of another store's wings here, and settles its names."""

from itertools import chain, count

from tallboy_daemon.runtime import remotes
from tallboy_daemon.store.access import wing_admin
from tallboy_daemon.store.engine.sql import EACH, Db, array, column, one
from tallboy_daemon.store.exchange import records
from tallboy_daemon.store.exchange.merge import Merge
from tallboy_daemon.store.tables import rules, stamps, wings


def add(db: Db, merge: Merge, record: records.Wing) -> None:
    """A wing that is here by a name, a folder or its remote gains the other names. The latest renaming wins."""
    user, names = merge.translation.user(record.user), [record.name, *record.aliases]
    given = filter(None, [record.remote, *record.other_remotes])
    theirs = list(filter(None, (remotes.normalised(f"git://{each}") for each in given)))
    found = _find(db, user, record, theirs)
    marked = record.private or record.excluded
    if not (found or marked) and merge.is_flushed(db, user, None, merge.header.time):
        return
    wing = found[0] if found else _create(db, user, record.name, theirs)
    for other in found[1:] if merge.is_peer else ():  # The peer has merged them.
        if not (wings.is_guarded(db, wing) or wings.is_guarded(db, other)):
            clock = stamps.get(db, "wing", wing, "name")
            wing_admin.merge(db, other, wing)
            stamps.put(db, "wing", wing, "name", clock)
    db.executemany(
        "INSERT OR IGNORE INTO wing_aliases VALUES (?, ?, ?)",
        [(user, name, wing) for name in names if wings.named(db, user, name) is None],
    )
    if wing not in merge.visibility.hidden:
        _settle_name(db, merge, record, wing)
        _add_details(db, user, record, wing, theirs)
        rules.note_former_names(
            db, user, wing, [n for n in record.former if wings.named(db, user, n) == wing]
        )
    if wings.named(db, user, record.name) != wing:
        merge.renamed[user, record.name] = wings.name_of(db, wing)


def _find(db: Db, user: str, record: records.Wing, theirs: list[str]) -> list[int]:
    by_folder = "SELECT wing FROM wing_folders WHERE user = ? AND folder = ?"
    found = [wings.named(db, user, name) for name in (record.name, *record.aliases)]
    found += [one(db, by_folder, (user, folder)) for folder in record.folders]
    sql = f"""SELECT DISTINCT id FROM wings JOIN wing_remotes r ON wing = id WHERE user = ? AND r.remote IN {EACH}
              ORDER BY private, id"""
    clones = column(db, sql, (user, array(theirs)))
    same = [
        wing
        for wing in dict.fromkeys(found)
        if wing and (wing in clones or not (theirs and wings.remotes(db, wing)))
    ]
    return same or ([] if record.apart or record.private else clones[:1])


def _create(db: Db, user: str, name: str, theirs: list[str]) -> int:
    """Of two projects with one name, the lower remote has it in every store."""
    if holder := wings.named(db, user, name):
        ours = min(wings.remotes(db, holder), key=str.lower)
        other = min(theirs, key=str.lower)
        yields = wings.name_of(db, holder) == name and not wings.is_private(db, holder)
        if yields and other.lower() < ours.lower():
            db.execute("UPDATE wings SET name = ? WHERE id = ?", (_told_apart(db, user, name, ours), holder))
        else:
            name = _told_apart(db, user, name, other)
    return wings.ensure(db, user, name)


def _told_apart(db: Db, user: str, name: str, remote: str) -> str:
    names = chain([f"{name} ({remote})"], (f"{name} ({remote}, {number})" for number in count(2)))
    return next(each for each in names if wings.named(db, user, each) is None)


def _settle_name(db: Db, merge: Merge, record: records.Wing, wing: int) -> None:
    user, name = merge.translation.user(record.user), wings.name_of(db, wing)
    clock, knows_ours = stamps.get(db, "wing", wing, "name"), name in (record.name, *record.aliases)
    if record.clock:
        wins = (record.clock, record.name) > (clock, name) and (knows_ours or merge.is_peer)
    else:  # Neither was ever renamed, so the shorter name stays.
        wins = merge.is_peer and not clock and (len(record.name), record.name) < (len(name), name)
    usable = record.name != "." and record.name.strip() and wings.named(db, user, record.name) == wing
    if wins and usable and not (merge.is_peer and wings.is_private(db, wing)):
        if name != record.name:
            wing_admin.rename(db, user, wing, record.name)
        stamps.put(db, "wing", wing, "name", record.clock)


def _add_details(db: Db, user: str, record: records.Wing, wing: int, theirs: list[str]) -> None:
    db.executemany(
        "INSERT OR IGNORE INTO wing_folders VALUES (?, ?, ?, ?)",
        [(user, folder, wing, repository) for folder, repository in record.folders.items()],
    )
    db.execute(
        "UPDATE wings SET exact_refused = max(exact_refused, ?), near_refused = max(near_refused, ?) WHERE id = ?",
        (record.exact_refused, record.near_refused, wing),
    )
    if record.folders or record.private or record.excluded:
        wing_admin.mark(db, wing, private=record.private or None, excluded=record.excluded or None)
    for remote in theirs:
        wings.note_remote(db, wing, remote)
    db.executemany("INSERT OR IGNORE INTO wing_remotes VALUES (?, ?)", [(wing, each) for each in theirs])

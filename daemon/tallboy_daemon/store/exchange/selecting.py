"""Rules and tombstones, as they bear on records."""

from collections.abc import Iterator
from functools import cache, partial

from tallboy_daemon.runtime import times
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import EACH, Db, array, column, rows
from tallboy_daemon.store.exchange import records
from tallboy_daemon.store.exchange.scope import ExportScope
from tallboy_daemon.store.tables import rules, tombstones, wings
from tallboy_daemon.store.tables.rules import ANY_WING, Choice, Rules


def latest_rule(own: Rules, record: records.Message | records.Memory, wing: str | None) -> int | None:
    """When the latest of the rules that select it was made."""
    return own.latest(_choices(record), wing, times.from_datetime(record.time)) if own.all else None


def _choices(record: records.Message | records.Memory) -> Iterator[Choice]:
    sessions, sources = [record.session], [record.source]
    if isinstance(record, records.Message):
        scope = "turns" if record.role else "user"
        sessions += [turn.session for turn in record.turns]
        sources += record.sightings
        yield "agent", record.agent or ""
    else:
        scope = record.scope
    yield "scope", scope
    yield from [rules.ALL] if scope != "global" else []
    yield from (("session", name) for name in sessions if name)
    yield from (("source", name) for name in sources if name)


def exported(db: Db, scope: ExportScope) -> Iterator[records.Rule]:
    """In an export of a part, a rule reaches only that part."""
    for user in scope.users:
        own = Rules(db, user)
        named = own.wings(db)
        walled = (id for id in named.values() if id in scope.visibility.hidden)
        hidden = {own.wing(name) for id in walled for name in wings.names(db, id)}
        chosen = [own.wing(wings.name_of(db, id)) for id in scope.wings or () if id in named.values()]
        names = column(db, f"SELECT name FROM sessions WHERE id IN {EACH}", (array(scope.sessions or ()),))
        sessions = {own.new(("session", name), None, 0, 0).name for name in names}
        for rule in own.all:
            if rule.wing in hidden or (scope.sessions is not None and rule.name not in sessions):
                continue
            for wing in (
                [rule.wing] if scope.wings is None else [w for w in chosen if rule.wing in (ANY_WING, w)]
            ):
                yield records.Rule(
                    user=user,
                    selector=rule.selector,
                    name=keys.message_id(rule.name),
                    wing=None if wing == ANY_WING else keys.message_id(wing),
                    before=times.to_datetime(rule.before),
                    made=times.to_datetime(rule.made),
                )


def still_here(db: Db) -> dict[int, int | None]:
    """The tombstones of memories and titles whose memory or session is still here; a title's with its session."""
    seeds, found = cache(partial(keys.seeds, db)), dict[int, int | None]()
    for kind, sql in (
        (keys.MEMORY, "SELECT i.user, m.uid, NULL FROM memories m JOIN items i ON i.id = m.item"),
        (keys.TITLE, "SELECT user, name, id FROM sessions WHERE messages > 0"),
    ):
        found |= {keys.uid(seed, kind, key): id for user, key, id in rows(db, sql) for seed in seeds(user)}
    return {uid: found[uid] for uid in tombstones.tombstoned(db, found)}

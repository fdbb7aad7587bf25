"""What the database's owner does. It needs no daemon and no store."""

from collections.abc import Collection
from pathlib import Path

import psycopg

from tallboy.errors import Forbidden, InvalidParams, NotFound, Unavailable
from tallboy_daemon.hub import connecting
from tallboy_daemon.hub.connecting import MIGRATIONS, Connection, connect, one, rows
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.exchange import only_on_hub, records
from tallboy_daemon.store.exchange.copying import Row

OLDEST_POSTGRES, OLDEST_PGVECTOR = 14, (0, 8)
PRIVILEGES = Path(__file__).with_name("privileges.sql")


async def init(url: str) -> int:
    """Returns how many migrations it ran."""
    async with connect(url, checked=False) as hub, hub.transaction():
        if hub.info.server_version < OLDEST_POSTGRES * 10_000:
            raise Unavailable(f"a hub needs PostgreSQL {OLDEST_POSTGRES} or later")
        if await one(hub, "SHOW server_encoding") != "UTF8":
            raise Unavailable("a hub needs a database that was created with ENCODING 'UTF8'")
        await hub.execute("SELECT pg_advisory_xact_lock(hashtext('tallboy hub init'))")
        schema = await _pgvector(hub)
        await _become_owner(hub)
        due = MIGRATIONS[await connecting.version(hub) :]
        for path in due:
            await hub.execute(path.read_text("utf-8").replace("@vector@", schema))
        await hub.execute(PRIVILEGES.read_text("utf-8"))
        await hub.execute("UPDATE tallboy.about SET version = %s", (len(MIGRATIONS),))
        return len(due)


async def _pgvector(hub: Connection) -> str:
    """Its schema, quoted."""
    try:
        await hub.execute("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")
    except (psycopg.errors.InsufficientPrivilege, psycopg.errors.UndefinedFile, psycopg.NotSupportedError):
        raise Unavailable(connecting.NO_EXTENSION) from None
    sql = "SELECT extnamespace::regnamespace::text, extversion FROM pg_extension WHERE extname = 'vector'"
    schema, version = await one(hub, sql)
    if tuple(map(int, version.split(".")[:2])) < OLDEST_PGVECTOR:
        raise Unavailable(
            f"a hub needs pgvector 0.8, not {version}. Upgrade it, and run `ALTER EXTENSION vector UPDATE`"
        )
    return str(schema)


async def _require_owner(hub: Connection) -> str:
    """That of the schema. Until there is one, the database's; or a role that was allowed to create schemas in it."""
    sql = """SELECT rolname, pg_has_role(oid, 'USAGE') FROM pg_roles WHERE oid = coalesce(
                 (SELECT nspowner FROM pg_namespace WHERE nspname = 'tallboy'),
                 (SELECT datdba FROM pg_database WHERE datname = current_database()
                  AND (pg_has_role(datdba, 'USAGE') OR NOT has_database_privilege(oid, 'CREATE'))),
                 (SELECT oid FROM pg_roles WHERE rolname = current_user))"""
    owner, is_owner = await one(hub, sql)
    if not is_owner:
        raise Forbidden(f"only the hub's owner, the role {owner}, may do that")
    return str(owner)


async def _become_owner(hub: Connection) -> None:
    """Or the hub would belong to whoever set it up, and its functions might run as a superuser."""
    await hub.execute("SELECT set_config('role', %s, true)", (await _require_owner(hub),))


async def grant(url: str, role: str, wing: str, *, writes: bool) -> None:
    if not wing.strip():
        raise InvalidParams("a wing's name cannot be blank")
    async with connect(url) as hub, hub.transaction():
        await _require_owner(hub)
        if not await one(hub, "SELECT true FROM pg_roles WHERE rolname::text = %s", (role,)):
            raise NotFound(f"the database has no role named {role!r}. `createuser --pwprompt` makes one")
        await hub.execute("INSERT INTO tallboy.wings VALUES (%s) ON CONFLICT DO NOTHING", (wing,))
        sql = """INSERT INTO tallboy.grants VALUES (%s, %s, %s)
                 ON CONFLICT (role, wing) DO UPDATE SET writes = excluded.writes"""
        await hub.execute(sql, (role, wing, writes))


async def revoke(url: str, role: str, wing: str) -> list[str]:
    """Returns the groups through which the role can still read it."""
    async with connect(url) as hub:
        await _require_owner(hub)
        if not await one(
            hub, "DELETE FROM tallboy.grants WHERE role = %s AND wing = %s RETURNING true", (role, wing)
        ):
            raise NotFound(f"the role {role!r} has no grant of its own on the wing {wing!r}")
        sql = """SELECT g.role FROM tallboy.grants g JOIN pg_roles r ON r.rolname = g.role, pg_roles m
                 WHERE g.wing = %s AND m.rolname = %s AND pg_has_role(m.oid, r.oid, 'USAGE')"""
        return [group for (group,) in await rows(hub, sql, (wing, role))]


async def remove(
    url: str,
    wing: str,
    *,
    ids: Collection[str],
    author: str | None,
    session: str | None,
    reason: str,
    dry_run: bool,
) -> int:
    """Erases from the hub and its copies, for good, what all the given selectors match. Returns how many items.

    An id is that of a teammate's copy, or of the author's message.
    """
    named = {keys.message_id(parsed[0]) if (parsed := keys.parse(id)) else id for id in ids}
    async with connect(url) as hub, hub.transaction():
        await _require_owner(hub)
        sql = """SELECT id, wing, author, key, kind, state, CASE WHEN kind <> 'message' OR %s THEN record END
                 FROM tallboy.entries WHERE wing = %s AND author = coalesce(%s, author) AND state <> 'erased'"""
        found = {id: Row(*rest) for id, *rest in await rows(hub, sql, (bool(session), wing, author))}
        chosen = {id: row for id, row in found.items() if _matches(row, named, session)}
        messages = {
            (row.author, keys.message_id(row.key)) for row in chosen.values() if row.kind == "message"
        }
        for id, row in found.items():
            quoted = record.origins if isinstance(record := row.decoded(), records.Memory) else ()
            if any((row.author, origin) in messages for origin in quoted):
                chosen[id] = row
        if not dry_run:
            await hub.execute("SELECT set_config('tallboy.reason', %s, true)", (reason,))
            sql = "UPDATE tallboy.entries SET state = 'erased', record = NULL WHERE id = ANY (%s)"
            await hub.execute(sql, (list(chosen),))
        return sum(row.kind != "session" for row in chosen.values())


def _matches(row: Row, ids: set[str], session: str | None) -> bool:
    record = row.decoded()
    if ids and ids.isdisjoint([row.id, record.id if record else keys.message_id(row.key)]):
        return False
    return not session or (record is not None and session in only_on_hub.sessions_of(record))

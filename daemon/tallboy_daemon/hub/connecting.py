"""Reaches the hub. Every error of the driver leaves here as one of ours, without the password."""

import contextlib
import os
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from tallboy.errors import InvalidParams, Unavailable

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict
except ImportError as missing:
    raise Unavailable(
        "a hub needs PostgreSQL's client library. Install libpq, or psycopg-binary"
    ) from missing

Connection = psycopg.AsyncConnection[tuple[Any, ...]]

MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("*.sql"))
INIT = "The database's owner must run `tallboy hub init --url URL`"
NO_EXTENSION = (
    "the database lacks pgvector's extension. Install pgvector on the server, "
    "and have a superuser run `CREATE EXTENSION vector` in the database"
)

BAD_URL = (
    "the hub's URL must look like postgresql://ana@db.example.com/tallboy. A password goes in ~/.pgpass, or "
    "in the URL with its signs written as %40 and so on"
)

_DEFAULTS = {"connect_timeout": "10", "keepalives_idle": "30", "fallback_application_name": "tallboy"}


def _parsed(url: str) -> dict[str, Any]:
    """libpq's own complaint would quote the URL. It also takes the rest of a password with @ or / for a name."""
    with contextlib.suppress(psycopg.Error, ValueError):
        parts = conninfo_to_dict(url)
        names = "".join(str(parts.get(name, "")) for name in ("host", "dbname"))
        if "\0" not in url and "@" not in names and set(str(parts.get("port", ""))) <= set("0123456789,"):
            return parts
    raise InvalidParams(BAD_URL)


def is_same(url: str, other: str) -> bool:
    """Whether both name one role in one database. They may differ in a password or in TLS."""
    try:
        ours, theirs = _parsed(url), _parsed(other)
    except InvalidParams:
        return False
    return all(ours.get(name) == theirs.get(name) for name in ("service", "host", "port", "dbname", "user"))


def described(url: str) -> str:
    parts = _parsed(url)
    port = f":{parts['port']}" if "port" in parts else ""
    return f"{parts.get('host') or parts.get('service') or ''}{port}/{parts.get('dbname', '')}"


@contextlib.asynccontextmanager
async def connect(url: str, *, checked: bool = True) -> AsyncIterator[Connection]:
    """Each statement commits, unless it is in a `transaction()`. `checked` requires this Tallboy's schema."""
    parts = _parsed(url)
    options: dict[str, Any] = _DEFAULTS | parts | {"client_encoding": "UTF8"}
    try:
        async with await _open(options) as hub:
            # Another member's open transaction must not hold an exchange up for ever.
            await hub.execute(
                "SET search_path = pg_catalog; SET lock_timeout = '60s'; "
                "SET idle_in_transaction_session_timeout = '60s'"
            )
            if checked:
                await _check(hub)
            yield hub
    except psycopg.Error as error:
        cause = _cause(error)
        for secret in filter(
            None, (parts.get("password"), parts.get("sslpassword"), os.environ.get("PGPASSWORD"))
        ):
            cause = cause.replace(secret, "***")
        if checked and isinstance(error, psycopg.errors.InsufficientPrivilege):
            cause += f". {INIT}, which sets the members' privileges again"
        raise Unavailable(" ".join(cause.split())) from None


async def _open(options: dict[str, Any]) -> Connection:
    try:
        return await psycopg.AsyncConnection.connect(autocommit=True, **options)
    except UnicodeError:  # From the resolver, for a host such as a..b.
        raise InvalidParams(BAD_URL) from None


def _cause(error: psycopg.Error) -> str:
    """With a remedy as its second sentence. The server's details are left out, since they may quote a row."""
    if error.diag.message_primary:
        return error.diag.message_primary
    cause, *advice = str(error).removeprefix("connection failed: ").strip().split("\n")
    if error.pgconn and error.pgconn.needs_password:
        return f"{cause}. Keep the password in ~/.pgpass, which only you may read (mode 600)"
    return ". ".join([cause.rstrip("."), *advice[:1]])


async def check_login(url: str) -> None:
    async with connect(url):
        pass


async def one(hub: Connection, sql: str, params: Any = None) -> Any:
    """The first row, or its value if it has only one."""
    row = await (await hub.execute(sql, params)).fetchone()
    return row[0] if row and len(row) == 1 else row


async def rows(hub: Connection, sql: str, params: Any = None, *, binary: bool = False) -> list[Any]:
    return await (await hub.execute(sql, params, binary=binary)).fetchall()


async def version(hub: Connection) -> int:
    """0 before `hub init`. A newer schema is refused."""
    exists = await one(hub, "SELECT to_regclass('tallboy.about') IS NOT NULL")
    found = int(await one(hub, "SELECT version FROM tallboy.about")) if exists else 0
    if found > len(MIGRATIONS):
        raise Unavailable(
            f"its schema has version {found}, and this Tallboy knows {len(MIGRATIONS)}. Upgrade Tallboy"
        )
    return found


async def _check(hub: Connection) -> None:
    if not await one(hub, "SELECT true FROM pg_extension WHERE extname = 'vector'"):
        raise Unavailable(f"{NO_EXTENSION}. {INIT}")
    if (found := await version(hub)) < len(MIGRATIONS):
        raise Unavailable(f"{'its schema is out of date' if found else 'it is not set up yet'}. {INIT}")

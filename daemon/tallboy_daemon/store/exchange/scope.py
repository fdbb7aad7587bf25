"""What an export covers: a user's own items, archived ones and session notes included."""

from msgspec import Struct

from tallboy.errors import NotFound
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import EACH, Db, Where, array, column
from tallboy_daemon.store.tables import teammates
from tallboy_daemon.store.tables.tombstones import session_hash

_USERS = """SELECT user FROM wings UNION SELECT user FROM tallies UNION SELECT user FROM identities
            UNION SELECT user FROM tombstones UNION SELECT user FROM cutoffs WHERE user IS NOT NULL
            UNION SELECT user FROM rules UNION SELECT id FROM stamps WHERE subject = 'user'"""


class ExportScope(Struct, frozen=True):
    visibility: Visibility
    users: list[str]
    wings: list[int] | None
    sessions: list[int] | None

    @property
    def is_whole(self) -> bool:
        return self.wings is None and self.sessions is None

    def owned(self, table: str) -> Where:
        return Where(f"+{table}.user IN {EACH}", (array(self.users),))

    def placed(self, table: str, wing: str = "wing") -> Where:
        where = self.visibility.outside_hidden(self.owned(table), f"{table}.{wing}")
        return where if self.wings is None else where.also(f"+{table}.{wing} IN {EACH}", array(self.wings))

    def items(self) -> Where:
        """For the items table, as `i`."""
        if self.sessions is None:
            return self.placed("i")
        return self.placed("i").also(
            f"""i.message IS NULL AND +i.session IN {EACH}
                OR EXISTS (SELECT 1 FROM turns WHERE message = i.message AND +session IN {EACH})""",
            *[array(self.sessions)] * 2,
        )

    def tunnels(self) -> Where:
        """For the tunnels table, as `t`. Both ends are exported, or else global."""
        ends, where = self.items(), self.owned("t")
        shared = "OR i.scope = 'global'" if self.is_whole else ""
        for end in ("a", "b"):
            inside = f"EXISTS (SELECT 1 FROM items i WHERE i.id = t.{end} AND ({ends.sql} {shared}))"
            where = where.also(inside, *ends.params)
        return where

    def tombstones(self, db: Db) -> Where:
        """For the tombstones table, as `t`. Those that do not say where they were belong only to the whole."""
        if self.sessions is None:
            return self.placed("t")
        names = column(db, f"SELECT name FROM sessions WHERE id IN {EACH}", (array(self.sessions),))
        return self.placed("t").also(f"t.session IN {EACH}", array(map(session_hash, names)))

    def conversations(self) -> Where:
        """For the sessions table, as `s`."""
        where = self.placed("s").also("s.messages > 0")
        return where if self.sessions is None else where.also(f"+s.id IN {EACH}", array(self.sessions))


def choose(
    db: Db, visibility: Visibility, *, all_users: bool, wing: str | None, session: str | None
) -> ExportScope:
    others = column(db, _USERS) if all_users else ()
    users = sorted({visibility.user, *(each for each in others if not each.startswith(teammates.PREFIX))})
    wings = sessions = None
    if wing:
        found = (visibility.own_wing(db, wing), *(_wings_named(db, wing) if all_users else ()))
        if not (wings := [each for each in found if each and each not in visibility.hidden]):
            raise NotFound(f"no wing is named {wing!r}")
    if session:
        where = ExportScope(visibility, users, None, None).placed("s").also("s.name = ?", session)
        if not (sessions := column(db, f"SELECT s.id FROM sessions s WHERE {where.sql}", where.params)):
            raise NotFound(f"no session has the id {session!r}")
    return ExportScope(visibility, users, wings, sessions)


def _wings_named(db: Db, name: str) -> list[int]:
    return column(db, "SELECT id FROM wings WHERE name = ? AND author IS NULL", (name,))

"""The walls. Every read on behalf of a caller starts from a `Visibility`; `i` is the items table."""

from msgspec import Struct
from msgspec.structs import replace

from tallboy.errors import InvalidParams
from tallboy_daemon.runtime.projects import Project
from tallboy_daemon.store.engine.sql import EACH, Db, Where, array, column, one
from tallboy_daemon.store.tables import marks, sessions, teammates, wings


class Visibility(Struct, frozen=True, kw_only=True):
    user: str
    owner: str
    project: Project | None = None
    """Where the calling agent works."""
    home: int | None = None
    """The wing of `project`, if it has one yet."""
    hidden: tuple[int, ...] = ()
    """Private wings that this caller must not see."""
    session: int | None = None
    """The session that the call names, whose own notes it may see."""
    copies: tuple[int, ...] = ()
    """The wings of teammates that it may read."""

    @property
    def is_owner(self) -> bool:
        return self.user == self.owner

    def with_teammates(self, db: Db) -> "Visibility":
        """Only the owner is a member of the hub. A copy goes once its wing is private, and is hidden until then."""
        if not self.is_owner or not (copies := teammates.copies(db)):
            return self
        walled = teammates.copies_named(db, [name for wing in self.hidden for name in wings.names(db, wing)])
        return replace(self, copies=tuple(wing for wing in copies if wing not in walled))

    def items(self) -> Where:
        copied = f" OR +i.wing IN ({', '.join(map(str, self.copies))})" if self.copies else ""
        where = Where(f"(i.user = ? OR i.scope = 'global'{copied})", (self.user,))
        return self.outside_hidden(
            where.also("i.scope <> 'session' OR i.session = ?", self.session), "i.wing"
        )

    def sessions(self) -> Where:
        """For the sessions table, as `s`."""
        return self.outside_hidden(Where("s.user = ? AND s.messages > 0", (self.user,)), "s.wing")

    def outside_hidden(self, where: Where, wing: str) -> Where:
        if not self.hidden:
            return where
        return where.also(f"coalesce({wing}, 0) NOT IN {EACH}", array(self.hidden))

    def place(self, wing: str | None) -> str | Project | None:
        """What a `wing` parameter means; without one, the caller's project."""
        if wing is not None and not wing.strip():
            raise InvalidParams("`wing`: a name cannot be blank")
        if wing == "." and self.project is None:
            raise InvalidParams('`wing`: "." names the wing of `cwd`, but no `cwd` was given')
        return self.project if wing in (None, ".") else wing

    def home_name(self, db: Db) -> str | None:
        """The `wing` parameter that names where the caller works, whether or not that has a wing yet."""
        return wings.name_of(db, self.home) if self.home else "." if self.project else None

    def own_wing(self, db: Db, name: str) -> int | None:
        """The caller's wing of that name, unless it is unknown or hidden."""
        place = self.place(name)
        wing = place and wings.find(db, self.user, place)
        return wing if wing and wing not in self.hidden else None

    def wings_named(self, db: Db, name: str) -> tuple[int, ...]:
        """The caller's wing of that name, the owner's, where global items may be, and the teammates'."""
        place = self.place(name)
        found = {place and wings.find(db, user, place) for user in (self.user, self.owner)}
        own = [wing for wing in found if isinstance(wing, int) and wing not in self.hidden]
        if own and self.copies:
            own += [
                wing for wing in teammates.copies_named(db, wings.names(db, own[0])) if wing in self.copies
            ]
        return tuple(own)


def resolve(
    db: Db, user: str, owner: str, project: Project | None, session: str | None, wing: str | None = None
) -> Visibility:
    """`wing` is the home of an agent whose folder says nothing about a project."""
    place = wing or project
    home = wings.find(db, user, place) if place else None
    hidden = column(db, "SELECT id FROM wings WHERE private AND id IS NOT ?", (home,)) if place else []
    if hidden and isinstance(place, Project):
        hidden = _beyond_walls(db, user, place, hidden)
    return Visibility(
        user=user,
        owner=owner,
        project=project,
        home=home,
        hidden=tuple(hidden),
        session=sessions.named(db, user, session) if session else None,
    )


def _beyond_walls(db: Db, user: str, project: Project, private: list[int]) -> list[int]:
    """The wings in one private folder are not hidden from each other, unless they have marks of their own."""
    walls = [mark for mark in marks.of_user(db, user) if mark.private]
    if not (inside := {mark.wing for mark in marks.over(walls, project.folder)}):
        return private

    def is_open(wing: int) -> bool:
        around = {mark.wing for mark in marks.over(walls, *wings.folders(db, wing))}
        is_own = one(db, "SELECT 1 FROM wings WHERE id = ? AND user = ?", (wing, user))
        return bool(is_own and around and around <= inside)

    return [wing for wing in private if not is_open(wing)]

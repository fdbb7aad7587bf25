"""A rule is what a user asked to forget, as a selector. Tombstones name only what this store had.

It erases what matches and was born by then. A store applies a rule when it first gets it, so whatever it holds
that matches one of its rules was born later.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple

from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import EACH, Db, Where, array, column, one, rows

Selector = Literal["all", "scope", "agent", "session", "source"]
Choice = tuple[Selector, str]
ALL: Choice = ("all", "")
"""But for global items, which only their scope selects."""
ANY_WING = 0

_WING = "wing"
_BEGAN_IN = "coalesce((SELECT wing = ? FROM first_wings WHERE item = i.id), +i.wing = ?)"
_FAMILY = """WITH RECURSIVE family (name) AS (
                 SELECT ?1 UNION SELECT c.name FROM family p JOIN sessions c ON c.parent = p.name
                 WHERE c.user = ?2 AND c.automatic)
             SELECT id FROM family JOIN sessions USING (name) WHERE user = ?2"""
"""A session, and the automatic ones that serve it."""
_NAMES: dict[Selector, str] = {
    "scope": 'SELECT value FROM json_each(\'["turns", "session", "user", "global"]\') WHERE ?1 NOT NULL',
    "agent": "SELECT DISTINCT agent FROM sessions WHERE user = ? AND agent NOT NULL",
    "session": """SELECT name FROM sessions WHERE user = ?1
                  UNION SELECT parent FROM sessions WHERE user = ?1 AND parent NOT NULL""",
    "source": "SELECT path FROM sources WHERE user = ?",
}


class Rule(Struct, frozen=True):
    selector: Selector
    name: int
    wing: int
    """By its name at the time. It is about the items that began there, so no merge of wings widens it."""
    before: int
    made: int


class Rules:
    """One user's, as they were when this was made."""

    def __init__(self, db: Db, user: str, *, shared: bool = False) -> None:
        """With `shared`, only those that go to peers."""
        self._user, secret = user, keys.secrets(db)[0]
        self._hash = cache(lambda kind, name: keys.uid("", kind, name, secret))
        sql = "SELECT selector, name, wing, before, made FROM rules WHERE user = ?"
        sql += " AND made IN (SELECT row FROM feed WHERE other_kind = 'rule')" if shared else ""
        self.all = [Rule(*row) for row in rows(db, sql, (user,))]
        self._by_name = defaultdict(list)
        for rule in self.all:
            self._by_name[rule.name].append(rule)
        self._names: dict[Selector, dict[int, str]] = {}

    def new(self, choice: Choice, wing: str | None, before: int, made: int) -> Rule:
        return Rule(choice[0], self._hash(*choice), self.wing(wing), before, made)

    def wing(self, name: str | None) -> int:
        return self._hash(_WING, name) if name else ANY_WING

    def latest(self, choices: Iterable[Choice], wing: str | None, time: int) -> int | None:
        """When the latest rule was made that matches such an item."""
        named = (
            rule for choice in choices if self.all for rule in self._by_name.get(self._hash(*choice), ())
        )
        return max(
            (rule.made for rule in named if time < rule.before and rule.wing in (ANY_WING, self.wing(wing))),
            default=None,
        )

    def wings(self, db: Db) -> dict[int, int]:
        """The user's wings, as a rule would name them now or before they were renamed."""
        found = rows(db, "SELECT name, id FROM wings WHERE user = ?", (self._user,))
        sql = "SELECT f.name, id FROM former_names f JOIN wings ON id = wing WHERE user = ?"
        return dict(db.execute(sql, (self._user,))) | {self.wing(name): id for name, id in found}

    def matches(self, db: Db, rule: Rule, wings: dict[int, int]) -> set[int]:
        """The items, whenever they were born."""
        where = Where("i.user = ? AND +i.time < ?", (self._user, rule.before))
        if rule.wing != ANY_WING:
            where = where.also(_BEGAN_IN, rule.wing, wings.get(rule.wing))
        return {
            item
            for each in self._selected(db, rule, where)
            for item in column(db, f"SELECT i.id FROM items i WHERE {each.sql}", each.params)
        }

    def _selected(self, db: Db, rule: Rule, where: Where) -> Iterator[Where]:
        selector = rule.selector
        if selector == "all":
            yield where.also("i.scope <> 'global'")
            return
        if selector not in self._names:
            names = column(db, _NAMES[selector], (self._user,))
            self._names[selector] = {self._hash(selector, name): name for name in names}
        if (name := self._names[selector].get(rule.name)) is None:
            return
        if selector == "scope":
            yield where.also("i.scope = ?", name)
            return
        sql, links, link = {
            "agent": ("SELECT id FROM sessions WHERE agent = ? AND user = ?", "turns", "session"),
            "session": (_FAMILY, "turns", "session"),
            "source": ("SELECT id FROM sources WHERE path = ? AND user = ?", "sightings", "source"),
        }[selector]
        ids = array(column(db, sql, (name, self._user)))
        yield where.also(f"i.message IN (SELECT message FROM {links} WHERE {link} IN {EACH})", ids)
        yield where.also(f"i.message IS NULL AND i.{link} IN {EACH}", ids)


def add(db: Db, user: str, rules: Iterable[Rule]) -> None:
    db.executemany(
        "INSERT OR IGNORE INTO rules VALUES (?, ?, ?, ?, ?, ?)", [(user, *astuple(r)) for r in rules]
    )


def note_first_wing(db: Db, wing: int) -> None:
    """Before its items move to another."""
    user, name = one(db, "SELECT user, name FROM wings WHERE id = ?", (wing,))
    sql = "INSERT OR IGNORE INTO first_wings SELECT id, ? FROM items WHERE wing = ?"
    db.execute(sql, (Rules(db, user).wing(name), wing))
    db.execute("DELETE FROM former_names WHERE wing = ?", (wing,))


def note_former_names(db: Db, user: str, wing: int, names: Collection[str]) -> None:
    """Another store's rule may still go by them."""
    if names:
        hashed = Rules(db, user).wing
        db.executemany("INSERT OR IGNORE INTO former_names VALUES (?, ?)", [(wing, hashed(n)) for n in names])

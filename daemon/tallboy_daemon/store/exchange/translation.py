"""What an export's users and ids mean in this store."""

import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

from tallboy.errors import Forbidden, InvalidParams
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import EACH, Db, array, one, rows
from tallboy_daemon.store.exchange import imported
from tallboy_daemon.store.exchange.records import MAX_SECRETS, Header
from tallboy_daemon.store.tables import tombstones, versions
from tallboy_daemon.store.tables.tombstones import Kind

PROMOTED_ID = re.compile(r"said-([0-9a-f]{16})-[0-9]+")


class MessageMatch(Struct):
    uid: int
    """What the message has, or would get, in this store."""
    message: int | None
    tombstones: dict[Kind, int]
    """Under any of its ids, each with its clock."""
    doubles: list[int] = []
    """Further messages that turn out to be the same one."""


class Translation:
    def __init__(self, db: Db, header: Header, visibility: Visibility) -> None:
        """Takes up the export's secrets and names, so that its logs are recognised if they are read here."""
        if header.user is None and not visibility.is_owner:
            raise Forbidden("only the owner may import an export of every user")
        self._header, self._visibility, known = header, visibility, keys.secrets(db)
        self.is_this_store = header.secrets[:1] == known[:1]
        """Or a backup or copy of it."""
        self.is_first_contact = not set(header.secrets).intersection(known)
        """Neither store has had anything from the other."""
        self._others = {name for (name,) in rows(db, "SELECT DISTINCT user FROM wings")} - {visibility.user}
        if header.user is None or self.is_same_person(header.user):
            db.executemany(
                "INSERT OR IGNORE INTO secrets (secret) VALUES (?)", [(s,) for s in header.secrets]
            )
        self._secrets = keys.secrets(db)
        if len(self._secrets) > MAX_SECRETS:
            raise InvalidParams(f"a store can take exports from at most {MAX_SECRETS} other stores")
        self.new_seeds: set[str] = set()
        if visibility.is_owner and header.user in (None, header.owner) and self.is_same_person(header.owner):
            self.new_seeds = {header.owner, *header.seeds}.difference(
                keys.seeds(db, visibility.user), self._others
            )
            db.executemany(
                "INSERT INTO seeds VALUES (?, ?)", [(visibility.user, seed) for seed in self.new_seeds]
            )
        self._seeds = keys.seeds(db, visibility.user)
        if self.new_seeds and len(self._seeds) > MAX_SECRETS:
            raise InvalidParams(f"a store can know its owner by at most {MAX_SECRETS} names")

    def user(self, theirs: str) -> str:
        """The owner keeps users apart; anyone else imports for themselves."""
        return theirs if self._visibility.is_owner and theirs != self._header.owner else self._visibility.user

    def is_same_person(self, theirs: str) -> bool:
        """Then ids stay as they are. The owner is, under any name that is not another user's here."""
        return self.user(theirs) == theirs or (self._visibility.is_owner and theirs not in self._others)

    def seeds(self, theirs: str) -> list[str]:
        """The names that the ids of that user's items may hash."""
        return (
            self._seeds
            if self.is_same_person(theirs) and self.user(theirs) == self._visibility.user
            else [theirs]
        )

    def uids(self, theirs: str, id: str) -> list[int]:
        """Every uid that a message or tombstone may have here, the preferred one first."""
        user, uid = self.user(theirs), keys.uid_of(id)
        own = keys.uid(user, keys.IMPORTED, id)
        if not self.is_same_person(theirs):
            return [own]
        return [uid, own, *keys.under_other_secrets(uid, self._header.secrets, self._secrets)]

    def hashed(self, name: str) -> int:
        """What the export's store hashed with its secret, as this store would."""
        uid = keys.uid_of(name)
        return next(iter(keys.under_other_secrets(uid, self._header.secrets[:1], self._secrets[:1])), uid)

    def message(self, db: Db, theirs: str, id: str, aliases: Iterable[str] = ()) -> MessageMatch:
        uids = [uid for each in (id, *aliases) for uid in self.uids(theirs, each)]
        sql = f"""SELECT found.uid, m.uid, m.id, (SELECT user FROM items WHERE message = m.id) FROM (
                      SELECT uid, id FROM messages WHERE uid IN {EACH}
                      UNION ALL SELECT uid, message FROM aliases WHERE uid IN {EACH}
                  ) found CROSS JOIN messages m USING (id) ORDER BY m.id"""
        held: dict[int, int] = {}
        for under, uid, message, holder in rows(db, sql, (array(uids),) * 2):
            if holder == self.user(theirs):
                held[message] = uid
            else:
                uids = [each for each in uids if each != under]
        tombstoned = tombstones.kinds(db, [*uids, *held.values()])
        if not held:
            return MessageMatch(uids[0], None, tombstoned)
        message, *doubles = held
        return MessageMatch(held[message], message, tombstoned, doubles)

    def memory(self, db: Db, theirs: str, id: str, aliases: Iterable[str] = ()) -> imported.IdMatch:
        user, ids = self.user(theirs), _spellings(id, self._header.secrets, self._secrets)
        matches = [imported.memory(db, user, each) for each in ids]
        uids = [*self.memory_tombstones(theirs, id), *(self.uids(theirs, each)[0] for each in aliases)]
        sql = f"SELECT memory FROM aliases JOIN items i ON i.id = memory WHERE uid IN {EACH} AND user = ?"
        item = next((each.item for each in matches if each.item), None) or one(db, sql, (array(uids), user))
        tombstoned = tombstones.kinds(db, uids)
        for each in matches:
            tombstoned |= each.tombstones
        if (original := versions.rival_of(id)) and "erased" in self.memory(db, theirs, original).tombstones:
            tombstoned["erased"] = 0
        return imported.IdMatch(matches[0].uid, item, tombstoned)

    def memory_tombstones(self, theirs: str, id: str) -> list[int]:
        """What the export's tombstone for one of this store's memories would be here."""
        return [
            self.uids(theirs, keys.message_id(keys.uid(seed, keys.MEMORY, each)))[0]
            for each in _spellings(id, self._secrets, self._header.secrets)
            for seed in self.seeds(theirs)
        ]

    def item(self, db: Db, theirs: str, id: str) -> int | None:
        """The user's drawer or memory, or a global one. A drawer that was cut anew gives its message's first."""
        if parsed := keys.parse(id):
            message = self.message(db, theirs, keys.message_id(parsed[0])).message
            sql = "SELECT id FROM items WHERE message = ? ORDER BY number IS NOT ?, start LIMIT 1"
            item = one(db, sql, (message, parsed[1])) if message else None
        else:
            sql = "SELECT item FROM memories JOIN items ON id = item WHERE uid = ? AND scope = 'global'"
            item = self.memory(db, theirs, id).item or one(db, sql, (id,))
        return None if item is None or self.is_hidden(db, item) else int(item)

    def is_hidden(self, db: Db, item: int) -> bool:
        hidden = self._visibility.hidden
        return bool(hidden) and one(db, "SELECT wing FROM items WHERE id = ?", (item,)) in hidden


def _spellings(id: str, made_with: Sequence[bytes], others: Sequence[bytes]) -> list[str]:
    """A promoted memory is named after its message, whose uid may depend on a secret."""
    if not (promoted := PROMOTED_ID.fullmatch(id)):
        return [id]
    uids = keys.under_other_secrets(keys.uid_of(promoted[1]), made_with, others)
    return [id, *(id.replace(promoted[1], keys.message_id(uid)) for uid in uids)]

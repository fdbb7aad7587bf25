"""What an export's users and ids mean in this store."""

import re
from collections.abc import Sequence

from msgspec import Struct

from tallboy.errors import Forbidden, InvalidParams
from tallboy_daemon.store import imported, keys, tombstones
from tallboy_daemon.store.portable.records import MAX_SECRETS, Header
from tallboy_daemon.store.sql import EACH, Db, array, one, rows
from tallboy_daemon.store.visibility import Visibility

PROMOTED_ID = re.compile(r"said-([0-9a-f]{16})-[0-9]+")


class Standing(Struct):
    uid: int
    """What the message has, or would get, in this store."""
    message: int | None
    buried: bool


class Translation:
    def __init__(self, db: Db, header: Header, seen: Visibility) -> None:
        """Takes up the export's secrets, so that its logs are recognised if they are read here."""
        if header.user is None and not seen.is_owner:
            raise Forbidden("only the owner may import an export of every user")
        self._header, self._seen = header, seen
        if header.user is None or self.user(header.user) == header.user:
            db.executemany(
                "INSERT OR IGNORE INTO secrets (secret) VALUES (?)", [(s,) for s in header.secrets]
            )
        self._secrets = keys.secrets(db)
        if len(self._secrets) > MAX_SECRETS:
            raise InvalidParams(f"a store can take exports from at most {MAX_SECRETS} other stores")
        self.documents: dict[str, int] = {}
        self.memories: dict[str, int] = {}
        """By their id in the export, those that this store turned out to have under another."""

    def user(self, theirs: str) -> str:
        """The owner keeps users apart; anyone else imports for themselves."""
        return theirs if self._seen.is_owner and theirs != self._header.owner else self._seen.user

    def uids(self, theirs: str, id: str) -> list[int]:
        """Every uid that a message or tombstone may have here, the preferred one first."""
        user, uid = self.user(theirs), keys.uid_of(id)
        own = keys.uid(user, keys.IMPORTED, id)
        if user != theirs:
            return [own]
        return [uid, own, *keys.under_other_secrets(uid, self._header.secrets, self._secrets)]

    def message(self, db: Db, theirs: str, id: str) -> Standing:
        uids = self.uids(theirs, id)
        buried = bool(tombstones.buried(db, uids))
        sql = f"""SELECT uid, id, (SELECT user FROM items WHERE message = m.id) FROM messages m
                  WHERE uid IN {EACH} OR id = ?"""
        for uid, message, holder in rows(db, sql, (array(uids), self.documents.get(id))):
            if holder == self.user(theirs):
                return Standing(uid, message, buried)
            uids = [each for each in uids if each != uid]
        return Standing(uids[0], None, buried)

    def memory(self, db: Db, theirs: str, id: str) -> imported.Standing:
        ids = _spellings(id, self._header.secrets, self._secrets)
        standings = [imported.memory(db, self.user(theirs), each) for each in ids]
        return imported.Standing(
            standings[0].uid,
            next((each.item for each in standings if each.item), self.memories.get(id)),
            any(each.buried for each in standings)
            or bool(tombstones.buried(db, self.memory_tombstones(theirs, id)[:1])),
        )

    def memory_tombstones(self, theirs: str, id: str) -> list[int]:
        """What the export's tombstone for one of this store's memories would be here."""
        ids = _spellings(id, self._secrets, self._header.secrets)
        return [self.uids(theirs, keys.message_id(keys.uid(theirs, keys.MEMORY, each)))[0] for each in ids]

    def item(self, db: Db, theirs: str, id: str) -> int | None:
        """The user's drawer or memory, or a global one. A drawer that was cut anew gives its message's first."""
        if parsed := keys.parse(id):
            message = self.message(db, theirs, keys.message_id(parsed[0])).message
            sql = "SELECT id FROM items WHERE message = ? ORDER BY number IS NOT ?, start LIMIT 1"
            item = one(db, sql, (message, parsed[1]))
        else:
            sql = "SELECT item FROM memories JOIN items ON id = item WHERE uid = ? AND scope = 'global'"
            item = self.memory(db, theirs, id).item or one(db, sql, (id,))
        return None if item is None or self.is_hidden(db, item) else int(item)

    def is_hidden(self, db: Db, item: int) -> bool:
        hidden = self._seen.hidden
        return bool(hidden) and one(db, "SELECT wing FROM items WHERE id = ?", (item,)) in hidden


def _spellings(id: str, made_with: Sequence[bytes], others: Sequence[bytes]) -> list[str]:
    """A promoted memory is named after its message, whose uid may depend on a secret."""
    if not (promoted := PROMOTED_ID.fullmatch(id)):
        return [id]
    uids = keys.under_other_secrets(keys.uid_of(promoted[1]), made_with, others)
    return [id, *(id.replace(promoted[1], keys.message_id(uid)) for uid in uids)]

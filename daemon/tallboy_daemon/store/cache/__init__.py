"""What searches keep in memory between calls, so that choosing candidates reads few pages.

The search cache only proposes. Every candidate is then read from the store, behind the caller's walls.
"""

from tallboy_daemon.store.cache.characters import Characters
from tallboy_daemon.store.cache.columns import ColumnCache
from tallboy_daemon.store.cache.postings import Postings, Share
from tallboy_daemon.store.cache.signs import Signs
from tallboy_daemon.store.cache.vocabulary import Vocabulary
from tallboy_daemon.store.engine.sql import Db


class SearchCache:
    """Of one store, shared by its readers. Each part catches up with the snapshot of whoever asks."""

    def __init__(self, share: Share) -> None:
        self.columns, self.postings, self.signs = ColumnCache(), Postings(share), Signs()
        self.vocabulary, self.characters, self.share = Vocabulary(), Characters(), share

    def load(self, db: Db) -> None:
        self.signs.load(db, self.columns.at(db).version)

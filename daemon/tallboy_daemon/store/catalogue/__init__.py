"""What searches keep in memory between calls, so that choosing candidates reads few pages.

The catalogue only proposes. Every candidate is then read from the store, behind the caller's walls.
"""

from tallboy_daemon.store.catalogue.cards import CardFile
from tallboy_daemon.store.catalogue.postings import Postings, Share
from tallboy_daemon.store.catalogue.signs import Signs
from tallboy_daemon.store.sql import Db


class Catalogue:
    """Of one store, shared by its readers. Each part catches up with the snapshot of whoever asks."""

    def __init__(self, share: Share) -> None:
        self.cards, self.postings, self.signs = CardFile(), Postings(share), Signs()

    def load(self, db: Db) -> None:
        """Spares the first search the wait."""
        self.signs.load(db, self.cards.at(db).version)

"""The agent that a context is for: what it may be told, and what it knows already."""

from collections.abc import Collection, Sequence

import msgspec
from msgspec import Struct

from tallboy.methods.memories import Context
from tallboy.methods.reading import Search
from tallboy.words import Kind, Layer
from tallboy_daemon.runtime import times
from tallboy_daemon.store.access import filters, served, story
from tallboy_daemon.store.access.filters import InContext, Selection
from tallboy_daemon.store.access.served import Serving
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import Db


class Recipient:
    def __init__(self, db: Db, visibility: Visibility, params: Context, unsaved: Sequence[Serving]) -> None:
        self._db, self.visibility, self._loaded = db, visibility, params.loaded
        self.prompt = params.query or ""
        self._wing = params.wing or visibility.home_name(db)
        self._since, self.served = (
            served.last_compaction(db, visibility.session),
            served.texts(db, visibility.session),
        )
        for serving in unsaved:
            if serving.compacted is not None:
                self._since, self.served = serving.compacted, set()
            self.served.update(serving.texts.values())
        if params.compacted:
            self._since = times.now()
        if params.compacted or params.transient:
            self.served = set()
        self.selection = self.select()

    @property
    def in_one_wing(self) -> bool:
        return self.selection.one_wing and len(set(self.selection.wings) - set(self.visibility.copies)) == 1

    def select(self, kind: Kind | None = None) -> Selection:
        """A search's selection, less what is superseded and what the agent has before its eyes."""
        chosen = filters.select(
            self._db, self.visibility, Search(query="", wing=self._wing, kind=kind), with_shared=True
        )
        known = InContext(self.visibility.session, self._since, self._loaded)
        where, anywhere = (
            served.not_in_context(story.current(each), known) for each in (chosen.where, chosen.anywhere)
        )
        return msgspec.structs.replace(chosen, where=where, anywhere=anywhere, in_context=known)

    def unsaid(self, items: Collection[int]) -> dict[int, int]:
        """The items that may be told and that the session has not said itself, each with its text's id."""
        texts = served.texts_of(self._db, items, self.selection.anywhere)
        session = self.visibility.session
        said = (
            served.said(self._db, session, self._since, set(texts.values())) if session and texts else set()
        )
        return {item: text for item, text in texts.items() if text not in said}

    def unserved(self, items: Collection[int]) -> list[int]:
        """In the order given."""
        texts = self.unsaid(items)
        return [item for item in items if item in texts and texts[item] not in self.served]


BRIEF, WHOLE = 300, 800
"""The most characters of an item."""


class Pick(Struct):
    item: int
    layer: Layer
    length: int = WHOLE
    position: int = 0
    score: float = 0
    via: str | None = None
    opens: bool = False
    """Its beginning is what counts, wherever the prompt's words stand."""
    why: str = "Every session is told it: it is pinned or salient, or where an earlier session left off."

    def left(self, why: str) -> "Pick":
        return msgspec.structs.replace(self, why=why)

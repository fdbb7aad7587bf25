"""The agent that a context is for: what it may be told, and what it knows already."""

from collections.abc import Collection, Sequence

import msgspec

from tallboy.methods.memories import Context
from tallboy.methods.reading import Search
from tallboy.words import Kind
from tallboy_daemon import times
from tallboy_daemon.store import filters, served, story, wings
from tallboy_daemon.store.filters import Known, Selection
from tallboy_daemon.store.served import Serving
from tallboy_daemon.store.sql import Db
from tallboy_daemon.store.visibility import Visibility


class Listener:
    def __init__(self, db: Db, seen: Visibility, asked: Context, unsaved: Sequence[Serving]) -> None:
        self._db, self.seen, self._loaded = db, seen, asked.loaded
        self._wing = asked.wing or (
            wings.name_of(db, seen.home) if seen.home else "." if seen.project else None
        )
        self._since, self.served = served.last_compaction(db, seen.session), served.texts(db, seen.session)
        for serving in unsaved:
            if serving.compacted is not None:
                self._since, self.served = serving.compacted, set()
            self.served.update(serving.texts.values())
        if asked.compacted:
            self._since = times.now()
        if asked.compacted or asked.transient:
            self.served = set()
        self.selection = self.select()

    @property
    def in_one_wing(self) -> bool:
        return self.selection.one_wing and len(self.selection.wings) == 1

    def select(self, kind: Kind | None = None) -> Selection:
        """A search's selection, less what is superseded and what the agent has before its eyes."""
        chosen = filters.select(
            self._db, self.seen, Search(query="", wing=self._wing, kind=kind), with_shared=True
        )
        known = Known(self.seen.session, self._since, self._loaded)
        where, anywhere = (
            served.news(story.current(each), known) for each in (chosen.where, chosen.anywhere)
        )
        return msgspec.structs.replace(chosen, where=where, anywhere=anywhere, known=known)

    def unsaid(self, items: Collection[int]) -> dict[int, int]:
        """The items that may be told and that the session has not said itself, each with its text's id."""
        texts = served.texts_of(self._db, items, self.selection.anywhere)
        session = self.seen.session
        said = (
            served.said(self._db, session, self._since, set(texts.values())) if session and texts else set()
        )
        return {item: text for item, text in texts.items() if text not in said}

    def unheard(self, items: Collection[int]) -> list[int]:
        """In the order given."""
        texts = self.unsaid(items)
        return [item for item in items if item in texts and texts[item] not in self.served]

"""Blanks parts of a message in place, so that its drawers keep their ids."""

from collections.abc import Sequence

from msgspec import Struct

from tallboy.spans import Span, without_gaps
from tallboy.words import Role
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import EACH, Db, array, column, one
from tallboy_daemon.store.tables import items, messages, texts
from tallboy_daemon.store.tables.items import Chunk
from tallboy_daemon.text import blanking, words
from tallboy_daemon.text.blanking import Window


class Rewrite(Struct):
    text: str
    windows: list[Window]
    removed: list[int]
    changed: list[int]
    spans: Sequence[Span] = ()
    """What goes of the old text. Empty in a merge, which keeps the trace itself."""


def layout(db: Db, message: int) -> tuple[str, list[Window]]:
    """A message's text, and where its drawers lie in it. A document may have gaps, which close."""
    drawers = messages.layout(db, message)
    spans = without_gaps((start, start + len(text)) for _, start, text in drawers)
    windows = [Window(item, *span) for (item, _, _), span in zip(drawers, spans, strict=True)]
    return messages.joined(drawer[1:] for drawer in drawers), windows


def work_out(text: str, windows: Sequence[Window], spans: Sequence[Span], size: int) -> Rewrite:
    new, places = blanking.blank(text, spans), blanking.moved(windows, spans, size)
    old = {window.item: text[window.start : window.end] for window in windows if window.item}
    changed = [w.item for w in places if w.item and old.pop(w.item) != new[w.start : w.end]]
    return Rewrite(new, places, list(old), changed, spans)


def apply(db: Db, message: int, rewrite: Rewrite) -> None:
    user, role, room = one(db, "SELECT user, role, room FROM items WHERE message = ? LIMIT 1", (message,))
    changed = set(rewrite.changed)
    fresh = [window for window in rewrite.windows if window.item is None or window.item in changed]
    parts = [rewrite.text[window.start : window.end] for window in fresh]
    chunks = [
        (window.item, Chunk(part, texts.fnv1a(part), indexed, room, window.start))
        for window, part, indexed in zip(fresh, parts, words.all_indexed(parts), strict=True)
    ]
    _replace_texts(db, user, role, {item: chunk for item, chunk in chunks if item})
    messages.extend(db, message, [chunk for item, chunk in chunks if not item])
    items.remove(db, rewrite.removed)
    db.executemany("UPDATE items SET start = ? WHERE id = ?", [(w.start, w.item) for w in rewrite.windows])
    messages.note_rewritten(db, message, keys.digest(rewrite.text), len(rewrite.text))


def _replace_texts(db: Db, user: str, role: Role | None, chunks: dict[int, Chunk]) -> None:
    old = column(db, f"SELECT text FROM items WHERE id IN {EACH}", (array(chunks),))
    new = texts.intern(db, user, [(chunk.text, chunk.hash, role) for chunk in chunks.values()])
    with items.reindexed(db, chunks):
        db.executemany(
            "UPDATE items SET text = ?, embedded = embedded * 0, twin = NULL WHERE id = ?",
            zip(new, chunks, strict=True),
        )
    db.execute(f"UPDATE items SET twin = NULL WHERE twin IN {EACH}", (array(chunks),))
    texts.release(db, old)

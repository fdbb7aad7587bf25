"""The layered context: what an agent is told before a prompt."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from tallboy import framing, tokens
from tallboy.methods.memories import Context, ContextBlock, ContextLayer
from tallboy.records import Item
from tallboy.words import LAYERS, Layer
from tallboy_daemon.recall import answers, blocks, essentials
from tallboy_daemon.recall.blocks import Entry
from tallboy_daemon.recall.listener import Listener
from tallboy_daemon.recall.picks import Pick
from tallboy_daemon.recall.relevance import Query
from tallboy_daemon.recall.slots import as_hit
from tallboy_daemon.store import reading, served, story, wings
from tallboy_daemon.store.catalogue import Catalogue
from tallboy_daemon.store.served import IDENTITY, Serving
from tallboy_daemon.store.sql import Db
from tallboy_daemon.store.visibility import Visibility

LABELS: dict[Layer, str] = {"L0": "L0 identity", "L1": "L1 story", "L2": "L2 memories", "L3": "L3 drawers"}
USUAL_TOKENS = 800
"""The counts and lengths of the layers suit this budget, and grow with a larger one."""

_LAYERS = {label: layer for layer, label in LABELS.items()}


class Built(Struct):
    block: ContextBlock
    items: list[Item]
    used: list[int]
    """The memories that answered the query."""
    texts: dict[int | None, int]
    """As in `Serving`."""


def build(
    db: Db,
    seen: Visibility,
    catalogue: Catalogue,
    asked: Context,
    query: Query | None,
    max_tokens: int,
    unsaved: Sequence[Serving],
) -> Built:
    wanted = LAYERS if asked.layers is None else asked.layers
    scale = max(min(max_tokens, framing.MAX_CHARACTERS / tokens.UNITS_PER_TOKEN) / USUAL_TOKENS, 1)
    listener = Listener(db, seen, asked, unsaved)
    found, surplus = answers.choose(db, catalogue, listener, query, wanted, scale) if query else ([], 0)
    pinned, recent = essentials.choose(db, listener, scale) if "L1" in wanted else ([], [])
    picks = _distinct(db, found, [*found[:1], *pinned, *found[1:], *recent])

    home = wings.name_of(db, listener.selection.wings[0]) if listener.in_one_wing else None
    loaded = reading.load(db, seen, [pick.item for pick in picks])
    entries = [_entry(pick, loaded[pick.item], query, home, scale) for pick in picks]
    outdated = story.outdated(db, seen, list(loaded))
    for pick, entry in zip(picks, entries, strict=True):
        if successor := outdated.get(pick.item):
            entry.facts += (f"holds a statement superseded by {successor}",)
    owners: list[int | None] = [pick.item for pick in picks]
    if "L0" in wanted and IDENTITY not in listener.served and (identity := story.identity(db, seen.user)):
        entries.insert(0, Entry(text=identity, label=LABELS["L0"], least=len(identity)))
        owners.insert(0, None)

    fitted = blocks.fit(entries, max_tokens)
    shown = [item for n in fitted if (item := owners[n])]
    ids = [loaded[item].id if item else None for item in owners]
    texts: dict[int | None, int] = {None: IDENTITY} if 0 in fitted and owners[0] is None else {}
    texts.update(served.texts_of(db, shown).items())
    return Built(
        _block(entries, fitted, ids, omitted=surplus + len(picks) - len(shown)),
        [loaded[item] for item in shown],
        [pick.item for pick in picks if pick.layer == "L2" and pick.item in shown],
        texts,
    )


def _distinct(db: Db, found: list[Pick], picks: list[Pick]) -> list[Pick]:
    """Each text once, at its first place; as an answer if it is one."""
    texts = served.texts_of(db, [pick.item for pick in picks])
    chosen = {texts[pick.item]: pick for pick in reversed([*found, *picks])}
    return [chosen[text] for text in dict.fromkeys(texts[pick.item] for pick in picks)]


def _entry(pick: Pick, item: Item, query: Query | None, home: str | None, scale: float) -> Entry:
    focus = query.text if query and pick.layer != "L1" else ""
    made = blocks.entry(as_hit(item, pick.score, via=pick.via), focus, home=home, details=pick.layer == "L2")
    return msgspec.structs.replace(
        made, label=LABELS[pick.layer], most=round(pick.length * scale), position=pick.position
    )


def _block(entries: list[Entry], fitted: blocks.Fitted, ids: list[str | None], omitted: int) -> ContextBlock:
    text = blocks.text(entries, fitted)
    parts = [
        ContextLayer(
            _LAYERS[str(section.label)], framing.section_text(section), [i for n in held if (i := ids[n])]
        )
        for section, held in blocks.arranged(entries, fitted)
    ]
    return ContextBlock(
        text=text,
        tokens=tokens.estimate(text),
        ids=[id for part in parts for id in part.ids],
        omitted=omitted,
        layers=parts,
    )

"""The layered context: what an agent is told before a prompt."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from tallboy import framing, matches, tokens
from tallboy.display import shorten
from tallboy.methods.memories import Context, ContextBlock, ContextLayer, Reason
from tallboy.records import Item
from tallboy.words import LAYERS, Layer
from tallboy_daemon.context import answers, blocks, essentials, files
from tallboy_daemon.context.answers import Answers
from tallboy_daemon.context.blocks import Entry
from tallboy_daemon.context.recipient import Pick, Recipient
from tallboy_daemon.context.relevance import Query
from tallboy_daemon.search.ranking import as_hit
from tallboy_daemon.store.access import reading, served, short_ids, story
from tallboy_daemon.store.access.served import IDENTITY, Serving
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.cache import SearchCache
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import wings

LABELS: dict[Layer, str] = {"L0": "L0 identity", "L1": "L1 story", "L2": "L2 memories", "L3": "L3 drawers"}
USUAL_TOKENS = 800
"""The counts and lengths of the layers suit this budget, and grow with a larger one."""
EXCERPT = 70
SMALL_TALK = "The prompt is small talk, so nothing was searched for."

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
    visibility: Visibility,
    cache: SearchCache,
    params: Context,
    query: Query | None,
    max_tokens: int,
    unsaved: Sequence[Serving],
) -> Built:
    wanted = LAYERS if params.layers is None else params.layers
    scale = max(min(max_tokens, framing.MAX_CHARACTERS / tokens.UNITS_PER_TOKEN) / USUAL_TOKENS, 1)
    recipient = Recipient(db, visibility, params, unsaved)
    answered = answers.choose(db, cache, recipient, query, wanted, scale) if query else Answers()
    found = answered.picks
    pinned, recent = essentials.choose(db, recipient, scale) if "L1" in wanted else ([], [])
    picks = _distinct(db, found, [*found[:1], *pinned, *found[1:], *recent])

    home = wings.name_of(db, recipient.selection.wings[0]) if recipient.in_one_wing else None
    loaded = reading.load(db, visibility, [pick.item for pick in picks])
    entries = [
        _entry(pick, _with_short_ids(db, visibility, loaded[pick.item]), query, home, scale) for pick in picks
    ]
    _gather_sessions(picks, entries, loaded)
    outdated = story.outdated(db, visibility, list(loaded))
    for pick, entry in zip(picks, entries, strict=True):
        if successor := outdated.get(pick.item):
            entry.facts += (f"holds a statement superseded by {successor}",)
        if pick.layer == "L3":
            told = entry.text[: entry.most] if pick.opens else entry.text
            entry.facts += files.facts(
                db, recipient.selection.anywhere, pick.item, told, concludes=pick.opens
            )
    owners: list[int | None] = [pick.item for pick in picks]
    if (
        "L0" in wanted
        and IDENTITY not in recipient.served
        and (identity := story.identity(db, visibility.user))
    ):
        entries.insert(0, Entry(text=identity, label=LABELS["L0"], least=len(identity)))
        owners.insert(0, None)

    fitted = blocks.fit(entries, max_tokens)
    shown = [item for n in fitted if (item := owners[n])]
    ids = [loaded[item].id if item else None for item in owners]
    texts: dict[int | None, int] = {None: IDENTITY} if 0 in fitted and owners[0] is None else {}
    texts.update(served.texts_of(db, shown).items())
    block = _block(entries, fitted, ids, omitted=answered.surplus + len(picks) - len(shown))
    if params.explain:
        block.reasons = _reasons(db, visibility, picks, shown, answered.left_out)
        if None in texts:
            block.reasons.insert(
                0, Reason(layer="L0", served=True, why="Every session is told the identity.")
            )
        if params.query and not query and {"L2", "L3"}.intersection(wanted):
            block.reasons.append(Reason(layer="L3", served=False, why=SMALL_TALK))
    return Built(
        block,
        [loaded[item] for item in shown],
        [pick.item for pick in picks if pick.layer == "L2" and pick.item in shown],
        texts,
    )


def _distinct(db: Db, found: list[Pick], picks: list[Pick]) -> list[Pick]:
    """Each text once, at its first place; as an answer if it is one."""
    texts = served.texts_of(db, [pick.item for pick in picks])
    chosen = {texts[pick.item]: pick for pick in reversed([*found, *picks])}
    return [chosen[text] for text in dict.fromkeys(texts[pick.item] for pick in picks)]


def _with_short_ids(db: Db, visibility: Visibility, item: Item) -> Item:
    """A memory keeps its whole id, which an agent needs to edit or supersede it."""
    return msgspec.structs.replace(
        item,
        id=short_ids.of_item(db, visibility, item.id) if item.kind == "drawer" else item.id,
        session=item.session and short_ids.of_session(db, visibility, item.session),
    )


def _gather_sessions(picks: list[Pick], entries: list[Entry], loaded: dict[int, Item]) -> None:
    """The passages of one session stand together, in the order in which they were said."""
    passages = [(pick, entry) for pick, entry in zip(picks, entries, strict=True) if pick.layer == "L3"]
    sources = [loaded[pick.item].session or pick.item for pick, _ in passages]
    order = sorted(
        (pick.position, sources.index(source), loaded[pick.item].time, pick.item, n)
        for n, ((pick, _), source) in enumerate(zip(passages, sources, strict=True))
    )
    for position, (*_, n) in enumerate(order):
        passages[n][1].position = position


def _reasons(
    db: Db, visibility: Visibility, picks: list[Pick], shown: list[int], left_out: list[Pick]
) -> list[Reason]:
    """For all that was served, and for the first of each layer that was not."""
    no_room = [pick.left("It did not fit into `max_tokens`.") for pick in picks]
    missed = {pick.layer: pick for pick in reversed([*no_room, *left_out]) if pick.item not in shown}
    told = sorted([*(pick for pick in picks if pick.item in shown), *missed.values()], key=lambda p: p.layer)
    items = reading.load(db, visibility, [pick.item for pick in told])
    return [
        Reason(
            layer=pick.layer,
            served=pick.item in shown,
            why=pick.why,
            id=items[pick.item].id,
            excerpt=shorten(items[pick.item].text, EXCERPT),
        )
        for pick in told
    ]


def _entry(pick: Pick, item: Item, query: Query | None, home: str | None, scale: float) -> Entry:
    focus = query.text if query and pick.layer != "L1" and not pick.opens else ""
    made = blocks.entry(as_hit(item, pick.score, via=pick.via), focus, home=home, details=pick.layer == "L2")
    if pick.opens and item.starts_inside:
        made.text = matches.passage("", made.text, starts_inside=True, ends_inside=False)
    return msgspec.structs.replace(
        made,
        session=item.session,
        label=LABELS[pick.layer],
        most=round(pick.length * scale),
        position=pick.position,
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

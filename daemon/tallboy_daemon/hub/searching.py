"""`search` with `team`: PostgreSQL proposes candidates, and they get the same points as at home."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from tallboy.errors import InvalidParams
from tallboy.filters import DECLARED
from tallboy.methods.reading import Found, Search
from tallboy.records import Hit, Item
from tallboy.settings import Hub
from tallboy.words import ROLES
from tallboy_daemon.hub import connecting, places, remote
from tallboy_daemon.hub.connecting import Connection, rows
from tallboy_daemon.runtime import times
from tallboy_daemon.search import matching, periods, ranking, scoring
from tallboy_daemon.search.matching import Match
from tallboy_daemon.search.query import ParsedQuery, Term, parse
from tallboy_daemon.search.scoring import Candidates, Floats
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.cache.columns import NO_ROLE, Columns
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.exchange import copying, records
from tallboy_daemon.store.exchange.copying import Row
from tallboy_daemon.store.index import vectors
from tallboy_daemon.store.index.vectors import Vectors
from tallboy_daemon.store.tables import wings

CANDIDATES = 300
"""By vector, and twice as many by keyword."""
MAX_TERMS = 16
FILTERS = ("wing", "kind", "role", "room", "since", "until")


async def search(
    store: Store, visibility: Visibility, settings: Hub, params: Search, vector: Vectors | None
) -> Found:
    given = [name for name in (*DECLARED, "exact", "group") if getattr(params, name) and name not in FILTERS]
    if given:
        raise InvalidParams(f"`{given[0]}` does not go with `team`, which filters by {', '.join(FILTERS)}")
    query = parse(params.query, times.parse(params.now, "now") if params.now else times.now())
    space, filters = await store.read(
        lambda db: (vectors.space(db), _filters(db, visibility, settings, params))
    )
    async with connecting.connect(settings.url) as hub:
        standing, note = await remote.standing(hub), None
        if vector is not None and standing.space != space:
            theirs = (
                f"are of another embedding model ({standing.space})"
                if standing.space
                else "have not come yet"
            )
            vector, note = None, f"The hub's vectors {theirs}, so only keywords counted."
        if params.wing and filters["wing"] not in standing.readable:
            note = (
                f"The role {standing.member!r} has no grant on a wing of the hub named {filters['wing']!r}."
            )
        ranked = await _ranked(hub, query, vector, filters, params.limit) if params.query.strip() else []
        sql = f"SELECT id, {remote.ROW} FROM tallboy.entries WHERE id = ANY (%s::bigint[])"
        found = {id: Row(*row) for id, *row in await rows(hub, sql, ([entry for entry, *_ in ranked],))}
    names = {place.hub_wing: place.name for place in places.of(settings)}

    def load(db: Db) -> list[Hit]:
        hits: dict[str, Hit] = {}
        for entry, number, score, cosine in ranked:
            if len(hits) < params.limit and (row := found.get(entry)):
                is_own = row.author == standing.member
                wing = names.get(row.wing, row.wing)
                is_walled = wings.named(db, visibility.user, wing) in visibility.hidden
                item = None if is_walled else _item(row, number, wing, is_own)
                if item and item.text not in hits and not copying.is_forgotten(db, row, is_own=is_own):
                    hits[item.text] = ranking.as_hit(item, score, cosine)
        return list(hits.values())

    return Found(await store.read(load), degraded=vector is None, note=note)


def _filters(db: Db, visibility: Visibility, settings: Hub, params: Search) -> dict[str, Any]:
    filters: dict[str, Any] = {name: getattr(params, name) for name in FILTERS}
    filters["since"] = params.since and times.parse(params.since, "since")
    filters["until"] = params.until and times.parse(params.until, "until", whole_day=True)
    if params.wing:
        own = visibility.own_wing(db, params.wing)
        known = wings.names(db, own) if own else [params.wing]
        filters["wing"] = next(
            (each.hub_wing for each in places.of(settings) if each.name in known), known[0]
        )
    return filters


def terms_of(query: ParsedQuery) -> list[Term]:
    return [term for term in query.terms if not (term.literal or term.is_beginning)][:MAX_TERMS]


async def _ranked(
    hub: Connection, query: ParsedQuery, vector: Vectors | None, filters: dict[str, Any], limit: int
) -> list[tuple[int, int, float, float | None]]:
    """Each is an entry, a drawer's number, its score and its cosine. There are spares, for texts that repeat."""
    terms = terms_of(query)
    found = await rows(
        hub,
        "SELECT * FROM tallboy.search(%s::text[], %s::float8[], %s::bit(512), %s::jsonb, %s)",
        (
            [term.text.replace("_", " ") for term in terms],
            [float(term.weight) for term in terms],
            None if vector is None else remote.signs(vector),
            msgspec.json.encode(filters).decode(),
            max(CANDIDATES, limit),
        ),
        binary=True,
    )
    if not found:
        return []
    entries, numbers, moments, sizes, continues, roles, blobs, held, holding, total = zip(*found, strict=True)
    weights = [
        0 if n is None else term.weight * matching.idf(n, total[0])
        for term, n in zip(terms, holding[0], strict=True)
    ]
    cosine, time = _cosines(blobs, vector), np.array(moments, np.int64)
    role = np.array([ROLES.index(each) if each in ROLES else NO_ROLE for each in roles], np.int8)
    matched = np.array(held, bool).reshape(len(found), len(terms)).T
    scored = points(
        weights,
        matched,
        cosine,
        np.array(sizes),
        role,
        np.array(continues),
        periods.closeness(query.periods, time),
    )
    return [
        (
            entries[n],
            numbers[n],
            float(scored[n] / (scored[n] + ranking.HALF_SCORE)),
            None if np.isnan(cosine[n]) else float(cosine[n]),
        )
        for n in np.lexsort((time, scored))[::-1][: 4 * limit].tolist()
    ]


def points(
    weights: Sequence[float],
    held: NDArray[np.bool_],
    cosine: Floats,
    size: NDArray[Any],
    role: NDArray[np.int8],
    continues: NDArray[np.bool_],
    timely: Floats,
) -> Floats:
    """`held` has a row for each weight; the other arrays a value for each drawer."""
    unused: Any = np.zeros(0, np.int32)
    columns = Columns(
        version=unused, wing=unused, session=unused, time=unused, room=unused, archived=unused,
        size=size, role=role, continues=continues,
    )  # fmt: skip
    matches, ids = [Match(weight, unused) for weight in weights], np.arange(len(size))
    return scoring.of_items(
        Candidates(
            items=[], ids=ids, columns=columns, matches=matches, held=held, cosine=cosine, timely=timely
        )
    )


def _cosines(blobs: Sequence[bytes | None], vector: Vectors | None) -> Floats:
    cosine = np.full(len(blobs), np.nan)
    if vector is not None and (
        usable := {n: each for n, each in enumerate(blobs) if each and len(each) == len(vector)}
    ):
        cosine[list(usable)] = vectors.matrix(list(usable.values())) @ (
            vector / (np.linalg.norm(vector) or 1)
        )
    return cosine


def _item(row: Row, number: int, wing: str, is_own: bool) -> Item | None:
    """A teammate's has the id that its copy has, or would have."""
    record = row.decoded()
    if not isinstance(record, records.Message | records.Memory) or number not in (
        texts := copying.texts(record)
    ):
        return None
    id = record.id if is_own else row.id
    common: dict[str, Any] = {
        "text": texts[number],
        "wing": wing,
        "session": record.session,
        "time": record.time,
    }
    common |= {"source": None, "author": None if is_own else row.author}
    if isinstance(record, records.Memory):
        told = {name: getattr(record, name) for name in ("room", "type", "summary", "tags", "metadata")}
        return Item(id=id, kind="memory", scope="user", role=None, agent=None, pinned=False, **told, **common)
    drawer = next(each for each in record.drawers if each.number == number)
    return Item(
        id=keys.drawer_id(keys.uid_of(id), number),
        kind="drawer",
        room=drawer.room,
        starts_inside=drawer.start > 0,
        ends_inside=drawer.end < len(record.text),
        scope="turns" if record.role else "user",
        role=record.role,
        agent=record.agent,
        message=id,
        **common,
    )

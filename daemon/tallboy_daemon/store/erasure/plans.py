"""What an erasure takes. Making a plan only reads, so a preview and the real thing share it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

import msgspec
from msgspec import Struct

from tallboy.errors import Forbidden, NotFound
from tallboy.spans import merged
from tallboy.words import Scope
from tallboy_daemon.runtime import times
from tallboy_daemon.store.access import audit, automatic, reading
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import EACH, Db, Where, array, column, one, rows
from tallboy_daemon.store.erasure import quotations, rewriting
from tallboy_daemon.store.erasure.rewriting import Rewrite
from tallboy_daemon.store.tables import rules, sessions, teammates, versions
from tallboy_daemon.store.tables.rules import Choice
from tallboy_daemon.store.tables.tombstones import Kind


class Plan(Struct, kw_only=True):
    visibility: Visibility
    messages: set[int] = set()
    memories: set[int] = set()
    rewrites: dict[int, Rewrite] = {}
    """Messages that stay, with parts blanked."""
    edited: set[int] = set()
    """Memories that stay, with `literal` blanked."""
    literal: str | None = None
    any_spelling: bool = False
    other_spellings: int = 0
    """The places that keep another spelling of `literal`."""
    titles: dict[int, str | None] = {}
    """What becomes of sessions' titles, by `literal`. In any other plan, a session that is touched loses its title."""
    branches: list[tuple[int, str]] = []
    """Each is a session, and a branch of it whose name holds `literal`."""
    identity: str | None = None
    """What becomes of the user's identity; the empty string removes it."""
    queries: set[int] = set()
    """Audit entries that lose their query, besides those that served what is erased."""
    also_in: set[int] = set()
    """Sessions that keep `literal`, being outside the wing."""
    sessions: set[int] = set()
    """Sessions that go as a whole."""
    cutoffs: list[tuple[int | None, int]] = []
    """Each is a wing, or None for all, and the time before which its logs are not recorded."""
    turns_only: bool = False
    """The cut-offs let an import bring older memories and documents."""
    everything: bool = False
    kind: Kind = "erased"
    """Why `messages` and `memories` go."""
    rules: list[tuple[Choice, int | None, int]] = []
    """For other stores: what was asked for, in which wing, and before which time."""
    merges: list[Callable[[Db], None]] = []
    """Puts another store's blanked versions in place, with that store's account of them."""
    retitled: set[int] = set()
    """Sessions whose title that store settles."""

    @property
    def keeps_derived(self) -> bool:
        return self.kind in ("compacted", "expired")


def erasable(db: Db, visibility: Visibility, wing: str | None) -> Where:
    """The caller's own items, archived ones and session notes included."""
    where = visibility.outside_hidden(Where("i.user = ?", (visibility.user,)), "i.wing")
    return where if wing is None else where.also("i.wing = ?", visibility.own_wing(db, wing))


def own_sessions(db: Db, visibility: Visibility, wing: str | None) -> Where:
    where = visibility.outside_hidden(Where("s.user = ?", (visibility.user,)), "s.wing")
    return where if wing is None else where.also("s.wing = ?", visibility.own_wing(db, wing))


def by_ids(db: Db, visibility: Visibility, ids: Iterable[str], wing: str | None, size: int) -> Plan:
    plan, allowed = Plan(visibility=visibility), erasable(db, visibility, wing)
    drawers: dict[int, set[int]] = defaultdict(set)
    for public_id in ids:
        # Its id is enough for a session's note, since `session` would be a second selector.
        sql = "SELECT session FROM items JOIN memories ON item = id WHERE uid = ? AND user = ?"
        looking = msgspec.structs.replace(visibility, session=one(db, sql, (public_id, visibility.user)))
        found = reading.find(db, looking, public_id)
        scope, message = one(db, "SELECT scope, message FROM items WHERE id = ?", (found[0],))
        if scope == "global" and not visibility.is_owner:
            raise Forbidden("only the owner may erase global items")
        if wing and not one(
            db, f"SELECT 1 FROM items i WHERE {allowed.sql} AND id = ?", (*allowed.params, found[0])
        ):
            raise NotFound(f"no item of the wing {wing!r} has the id {public_id!r}")
        (drawers[message] if message else plan.memories).update(found)
    for message, named in drawers.items():
        text, windows = rewriting.layout(db, message)
        spans = merged((window.start, window.end) for window in windows if window.item in named)
        if spans == [(0, len(text))]:
            plan.messages.add(message)
        else:
            plan.rewrites[message] = rewriting.work_out(text, windows, spans, size)
    return with_derived(db, plan)


def by_session(db: Db, visibility: Visibility, name: str, wing: str | None) -> Plan:
    session, visible = sessions.named(db, visibility.user, name), own_sessions(db, visibility, None)
    if not session and teammates.sent(db, None, [keys.uid(visibility.user, keys.TITLE, name)]):
        return _with_rules(db, Plan(visibility=visibility), [("session", name)], wing)  # Only the hub has it.
    if not session or not _sessions(db, visible.also("s.id = ?", session)):
        raise NotFound(f"no session has the id {name!r}")
    family = automatic.with_descendants(db, [session])
    plan = _of_sessions(db, visibility, family, wing)
    if wing is None or sessions.wing_of(db, session) == visibility.own_wing(db, wing):
        plan.sessions = _sessions(
            db, own_sessions(db, visibility, wing).also(f"s.id IN {EACH}", array(family))
        )
    return _with_rules(db, plan, [("session", name)], wing)


def by_agent(db: Db, visibility: Visibility, agent: str, wing: str | None) -> Plan:
    theirs = _sessions(db, own_sessions(db, visibility, wing).also("s.agent = ?", agent))
    plan = _of_sessions(db, visibility, theirs, wing)
    plan.sessions = theirs
    return _with_rules(db, plan, [("agent", agent)], wing)


def _of_sessions(db: Db, visibility: Visibility, ids: set[int], wing: str | None) -> Plan:
    where = erasable(db, visibility, wing)
    turns = where.also(f"i.message IN (SELECT message FROM turns WHERE session IN {EACH})", array(ids))
    noted = f"SELECT id FROM items INDEXED BY memories_by_session WHERE message IS NULL AND session IN {EACH}"
    notes = where.also(f"i.id IN ({noted})", array(ids))
    return with_derived(db, _of(db, visibility, turns, notes))


def by_source(db: Db, visibility: Visibility, names: Collection[str], wing: str | None) -> Plan:
    sql = f"SELECT id FROM sources WHERE user = ? AND path IN {EACH}"
    where, sources = erasable(db, visibility, wing), array(column(db, sql, (visibility.user, array(names))))
    sighted = where.also(f"i.message IN (SELECT message FROM sightings WHERE source IN {EACH})", sources)
    plan = _of(db, visibility, sighted, where.also(f"i.message IS NULL AND i.source IN {EACH}", sources))
    return with_derived(db, _with_rules(db, plan, [("source", name) for name in names], wing))


def by_age(db: Db, visibility: Visibility, before: int, wing: str | None) -> Plan:
    plan = _of(db, visibility, erasable(db, visibility, wing).also("i.time < ?", before))
    plan.queries = audit.with_queries(
        db, visibility, (visibility.own_wing(db, wing) or 0) if wing else None, before
    )
    plan.cutoffs = _cutoffs(db, visibility, wing, before)
    return with_derived(db, _with_rules(db, plan, [rules.ALL], wing, before))


def by_wing(db: Db, visibility: Visibility, wing: str) -> Plan:
    within = own_sessions(db, visibility, wing)
    # A fork in this wing may have inherited messages that were first recorded in another.
    inherited = (
        f"i.message IN (SELECT message FROM sessions s JOIN turns ON session = s.id WHERE {within.sql})"
    )
    plan = _of(
        db,
        visibility,
        erasable(db, visibility, wing).also("i.scope <> 'global'"),
        erasable(db, visibility, None).also(inherited, *within.params),
    )
    plan.sessions = _sessions(db, within)
    plan.queries = audit.with_queries(db, visibility, wing=visibility.own_wing(db, wing) or 0)
    plan.cutoffs = _cutoffs(db, visibility, wing, times.LATEST)
    return with_derived(db, _with_rules(db, plan, [rules.ALL], wing))


def by_scope(db: Db, visibility: Visibility, scope: Scope) -> Plan:
    where = visibility.items() if scope == "global" else erasable(db, visibility, None)
    plan = _of(db, visibility, where.also("i.scope = ?", scope))
    if scope == "turns":
        plan.cutoffs, plan.turns_only = _cutoffs(db, visibility, None, times.LATEST), True
    return with_derived(db, _with_rules(db, plan, [("scope", scope)], None))


def of_user(db: Db, visibility: Visibility) -> Plan:
    plan = _of(db, visibility, erasable(db, visibility, None).also("i.scope <> 'global'"))
    plan.sessions = _sessions(db, own_sessions(db, visibility, None))
    plan.identity = "" if one(db, "SELECT 1 FROM identities WHERE user = ?", (visibility.user,)) else None
    plan.queries, plan.everything = audit.with_queries(db, visibility), True
    plan.cutoffs = _cutoffs(db, visibility, None, times.LATEST)
    return with_derived(db, _with_rules(db, plan, [rules.ALL], None))


def of_turns(db: Db, visibility: Visibility, *, session: int | None, before: int | None) -> Plan:
    """The raw turns of a session, or those of an age. What was derived from them stays."""
    where = erasable(db, visibility, None).also("i.scope = 'turns' AND +i.message IS NOT NULL")
    if session is not None:
        where = where.also("i.message IN (SELECT message FROM turns WHERE session = ?)", session)
        # What a fork shares is its history too, and nobody asked to compact that.
        others = "SELECT 1 FROM turns INDEXED BY turns_by_message WHERE message = i.message AND session <> ?"
        where = where.also(f"NOT EXISTS ({others})", session)
    if before is not None:
        where = where.also("i.time < ?", before)
    plan = _of(db, visibility, where)
    plan.kind = "expired" if session is None else "compacted"
    return plan


def oldest_turn(db: Db) -> int | None:
    time: int | None = one(db, "SELECT time FROM items WHERE scope = 'turns' ORDER BY time LIMIT 1")
    return time


def users_with_turns(db: Db, before: int) -> list[str]:
    return column(db, "SELECT DISTINCT user FROM items WHERE scope = 'turns' AND time < ?", (before,))


def with_derived(db: Db, plan: Plan) -> Plan:
    """Add what quotes a message that is erased or rewritten: automatic sessions, summaries and memories."""
    if not plan.literal:  # That is blanked wherever it stands.
        left = {message: rewrite.text for message, rewrite in plan.rewrites.items()}
        plan.messages |= quotations.of(db, erasable(db, plan.visibility, None), plan.messages, left)
    sql = f"SELECT memory FROM origins o JOIN items ON id = memory WHERE o.message IN {EACH} AND scope <> 'global'"
    plan.memories.update(column(db, sql, (array([*plan.messages, *plan.rewrites]),)))
    plan.memories.update(versions.rivals(db, array(plan.memories)))
    plan.edited -= plan.memories
    return plan


def _of(db: Db, visibility: Visibility, *choices: Where) -> Plan:
    plan = Plan(visibility=visibility)
    for where in choices:
        for item, message in rows(db, f"SELECT i.id, i.message FROM items i WHERE {where.sql}", where.params):
            (plan.messages if message else plan.memories).add(message or item)
    return plan


def _sessions(db: Db, where: Where) -> set[int]:
    return set(column(db, f"SELECT s.id FROM sessions s NOT INDEXED WHERE {where.sql}", where.params))


def _with_rules(
    db: Db, plan: Plan, choices: list[Choice], wing: str | None, before: int = times.LATEST
) -> Plan:
    plan.rules = [
        (choice, *cutoff) for cutoff in _cutoffs(db, plan.visibility, wing, before) for choice in choices
    ]
    return plan


def _cutoffs(db: Db, visibility: Visibility, wing: str | None, until: int) -> list[tuple[int | None, int]]:
    """They never reach into the future, nor into a wing that is hidden from the caller."""
    until = min(until, times.now() + 1)
    if wing is not None:
        return [(named, until)] if (named := visibility.own_wing(db, wing)) else []
    own = column(db, "SELECT id FROM wings WHERE user = ?", (visibility.user,))
    visible = [each for each in own if each not in visibility.hidden]
    return [(None, until)] if visible == own else [(each, until) for each in visible]

"""Turns rows into records. Each wing's own record goes ahead of the first that names it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from tallboy.spans import without_gaps
from tallboy.words import Outcome
from tallboy_daemon.runtime import times
from tallboy_daemon.store.access import automatic, derived, tunnels
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import EACH, Db, array, column, one, rows
from tallboy_daemon.store.exchange import records, selecting
from tallboy_daemon.store.exchange.records import Change, Content, Drawer, Turn
from tallboy_daemon.store.exchange.scope import ExportScope
from tallboy_daemon.store.tables import (
    branches,
    items,
    messages,
    rules,
    stamps,
    tombstones,
    traces,
    versions,
    wings,
)
from tallboy_daemon.store.tables.documents import REPLACED
from tallboy_daemon.store.tables.versions import History


class Loader:
    def __init__(self, scope: ExportScope) -> None:
        self._scope = scope
        self.wing_names: dict[int, str] = {}
        """Each wing keeps the name that it first had here, even if it is renamed during the export."""
        self._rules: dict[str, rules.Rules] = {}

    def _rules_of(self, db: Db, user: str) -> rules.Rules:
        if user not in self._rules:
            self._rules[user] = rules.Rules(db, user)
        return self._rules[user]

    def _dated(self, db: Db, record: records.Message | records.Memory) -> Content:
        """What is here has outlived every rule that matches it."""
        born = record.clocks.pop(stamps.BORN, 0) // 1000
        if (made := selecting.latest_rule(self._rules_of(db, record.user), record, record.wing)) is not None:
            born = max(born, made + 1)
        record.born = times.to_datetime(born) if born else None
        return record

    def wings(self, db: Db, ids: Iterable[int | None]) -> Iterator[Content]:
        for wing in ids:
            if wing is None or wing in self.wing_names:
                continue
            sql = "SELECT user, name, private, excluded, exact_refused, near_refused FROM wings WHERE id = ?"
            user, name, private, excluded, exact_refused, near_refused = one(db, sql, (wing,))
            folders = rows(db, "SELECT folder, repository FROM wing_folders WHERE wing = ?", (wing,))
            aliases = column(db, "SELECT name FROM wing_aliases WHERE wing = ?", (wing,))
            former = column(db, "SELECT name FROM former_names WHERE wing = ?", (wing,))
            self.wing_names[wing] = name
            remote = one(db, "SELECT remote FROM wings WHERE id = ?", (wing,))
            sql = "SELECT 1 FROM wings WHERE user = ? AND remote = ? AND id < ? AND NOT private"
            yield records.Wing(
                user=user,
                name=name,
                aliases=aliases,
                former=[each for each in aliases if former and self._rules_of(db, user).wing(each) in former],
                folders={folder: bool(repository) for folder, repository in folders},
                remote=remote,
                other_remotes=[each for each in wings.remotes(db, wing) if each != remote],
                apart=bool(remote and one(db, sql, (user, remote, wing))),
                private=bool(private),
                excluded=bool(excluded),
                exact_refused=exact_refused,
                near_refused=near_refused,
                clock=stamps.get(db, "wing", wing, "name"),
            )

    def messages(self, db: Db, ids: list[int]) -> Iterator[Content]:
        drawers = _grouped(db, _DRAWERS, array(ids))
        where = self._scope.conversations()
        turns = _grouped(db, f"{_TURNS} AND {where.sql} ORDER BY t.message, s.id", array(ids), *where.params)
        sightings, changes = _grouped(db, _SIGHTINGS, array(ids)), _grouped(db, _CHANGES, array(ids))
        aliases = _grouped(db, _ALIASES.format("message"), array(ids))
        clocks = _grouped(db, _CLOCKS, array(ids))
        traced, began = traces.stored(db, "message", ids), _began(db, "message", ids)
        steps, commits, leaks = (_grouped(db, sql, array(ids)) for sql in (_STEPS, _COMMITS, _LEAKS))
        for id, uid, numbered, inherited, subagent, blanked, *item in rows(db, _MESSAGES, (array(ids),)):
            user, wing, role, time, source, home, agent = item
            yield from self.wings(db, [wing, *(turn[1] for turn in turns[id])])
            # A fork that is exported alone holds its parent's messages as copies.
            sessions = [turn[0] for turn in turns[id]] or [home]
            history = History() if role else versions.of(db, "message", id)
            record = records.Message(
                user=user,
                id=keys.message_id(uid),
                wing=self.wing_names[wing],
                session=home if home in sessions else sessions[0],
                agent=agent,
                role=role,
                time=times.to_datetime(time),
                text=messages.joined(drawer[:2] for drawer in drawers[id]),
                source=source,
                sightings=[path for (path,) in sightings[id] if path != source],
                drawers=_drawers(drawers[id]),
                numbered=numbered,
                turns=[Turn(session, self.wing_names[at], position) for session, at, position in turns[id]],
                changes=[Change(*change) for change in changes[id]],
                steps=[_step(*step) for step in steps[id]],
                commits=[hash for (hash,) in commits[id]],
                leaks=dict(leaks[id]),
                inherited=bool(inherited) or home not in sessions,
                subagent=bool(subagent),
                blanked=bool(blanked),
                blanked_at=tombstones.kinds(db, [uid]).get("blanked", 0) if blanked else 0,
                aliases=[keys.message_id(alias) for (alias,) in aliases[id]],
                clocks=dict(clocks[id]),
                edits=sorted(history.edits),
                blankings=history.blankings,
                trace=traced.get(id),
                began=began.get(id),
            )
            yield self._dated(db, record)

    def memories(self, db: Db, ids: list[int]) -> Iterator[Content]:
        origins = _grouped(db, _ORIGINS, array(ids))
        aliases, clocks = _grouped(db, _ALIASES.format("memory"), array(ids)), stamps.of(db, "item", ids)
        traced, began = traces.stored(db, "item", ids), _began(db, "id", ids)
        for row in rows(db, _MEMORIES, (array(ids),)):
            id, wing, time, used, tags, metadata, pinned, archived, *plain = row
            fields = dict(zip(_PLAIN_FIELDS, plain, strict=True))
            yield from self.wings(db, [wing])
            history = versions.of(db, "item", id)
            clocks[id].pop("successor", None)
            record = records.Memory(
                **fields,
                wing=self.wing_names.get(wing),
                time=times.to_datetime(time),
                used=times.to_datetime(used),
                tags=msgspec.json.decode(tags),
                metadata=msgspec.json.decode(metadata),
                pinned=bool(pinned),
                archived=bool(archived),
                origins=[keys.message_id(uid) for (uid,) in origins[id]],
                blanked=tombstones.is_tombstoned(db, fields["user"], keys.MEMORY, fields["id"]),
                aliases=[keys.message_id(alias) for (alias,) in aliases[id]],
                clocks=clocks[id],
                lost_edits=sorted(history.lost),
                edits=sorted(history.edits),
                blankings=history.blankings,
                trace=traced.get(id),
                began=began.get(id),
            )
            for quoted in {*record.origins, *derived.quoted(record.id, record.metadata)}:
                if "blanked" in (tombstoned := tombstones.kinds(db, [keys.uid_of(quoted)])):
                    record.heeds[quoted] = tombstoned["blanked"]
            yield self._dated(db, record)

    def sessions(self, db: Db, ids: list[int]) -> Iterator[Content]:
        sql = f"""SELECT id, user, name, wing, agent, title, started, ended, messages, compacted
                  FROM sessions WHERE id IN {EACH} ORDER BY id"""
        for id, user, name, wing, agent, title, started, ended, count, compacted in rows(
            db, sql, (array(ids),)
        ):
            yield from self.wings(db, [wing])
            is_automatic, parent = automatic.of(db, id)
            yield records.Session(
                user=user,
                id=name,
                wing=self.wing_names[wing],
                agent=agent,
                title=title,
                started=times.to_datetime(started),
                ended=times.to_datetime(ended),
                messages=count,
                compacted=None if compacted is None else times.to_datetime(compacted),
                automatic=is_automatic,
                parent=parent,
                machine=one(db, "SELECT machine FROM sessions WHERE id = ?", (id,)),
                branches=[(times.to_datetime(since), branch) for since, branch in branches.of(db, id)],
                blanked=not {"blanked", "unsure"}.isdisjoint(tombstones.kinds_of(db, user, keys.TITLE, name)),
                clock=stamps.get(db, "session", id, "title"),
            )

    def successions(self, db: Db, ids: list[int]) -> Iterator[Content]:
        sql = f"""SELECT i.user, old.uid, new.uid, old.item
                  FROM memories old JOIN memories new ON new.item = old.superseded_by
                  JOIN items i ON i.id = old.item WHERE old.item IN {EACH}"""
        for user, old, new, item in rows(db, sql, (array(ids),)):
            yield records.Succession(
                user=user, old=old, new=new, clock=stamps.get(db, "item", item, "successor")
            )

    def tunnels(self, db: Db, ids: list[int]) -> Iterator[Content]:
        sql = f"SELECT id, user, a, b, weight FROM tunnels WHERE id IN {EACH} ORDER BY id"
        for id, user, a, b, weight in rows(db, sql, (array(ids),)):
            yield records.Tunnel(
                user=user,
                id=tunnels.public_id(id),
                a=items.public_id(db, a),
                b=items.public_id(db, b),
                weight=weight,
                clock=stamps.of_tunnel(db, user, a, b),
            )

    def removed_tunnels(self, db: Db, ids: list[int]) -> Iterator[Content]:
        sql = f"SELECT user, a, b, clock FROM tunnel_stamps WHERE id IN {EACH}"
        for user, a, b, clock in rows(db, sql, (array(ids),)):
            if not tunnels.between(db, user, a, b):
                first, second = sorted(items.public_id(db, end) for end in (a, b))
                id = keys.message_id(keys.uid(user, "tunnel", f"{first} {second}"))
                yield records.Tombstone(user=user, id=id, kind="erased", clock=clock, ends=(first, second))


_MESSAGES = """
    SELECT m.id, m.uid, m.numbered, m.inherited, m.subagent, m.uid IN (SELECT uid FROM tombstones),
           i.user, i.wing, i.role, i.time, f.path, s.name, s.agent
    FROM json_each(?) chosen CROSS JOIN messages m ON m.id = chosen.value
    CROSS JOIN items i ON i.id = (SELECT id FROM items WHERE message = m.id LIMIT 1)
    LEFT JOIN sources f ON f.id = i.source LEFT JOIN sessions s ON s.id = i.session"""
_DRAWERS = f"""
    SELECT i.message, i.start, t.text, i.number, i.room, i.archived FROM items i JOIN texts t ON t.id = i.text
    WHERE i.message IN {EACH} ORDER BY i.message, i.start"""
_TURNS = f"""
    SELECT t.message, s.name, s.wing, t.position FROM turns t CROSS JOIN sessions s ON s.id = t.session
    WHERE t.message IN {EACH}"""
_SIGHTINGS = (
    f"SELECT message, path FROM sightings JOIN sources ON id = source WHERE message IN {EACH} ORDER BY 2"
)
_CHANGES = f"""
    SELECT message, path, change_type, lines_added, lines_removed FROM file_changes
    WHERE message IN {EACH} ORDER BY id"""
_STEPS = f"""
    SELECT chosen.value, c.uid, r.uid, outcome, exit_code, lines_after, guessed
    FROM {EACH} chosen CROSS JOIN steps s ON s.call = chosen.value OR s.result = chosen.value
    JOIN messages c ON c.id = s.call LEFT JOIN messages r ON r.id = s.result ORDER BY 1, 2"""
_COMMITS = f"SELECT message, hash FROM commits WHERE message IN {EACH} AND logged ORDER BY hash"
_LEAKS = f"SELECT message, kind, count FROM leaks WHERE message IN {EACH}"
_ALIASES = f"SELECT {{0}}, uid FROM aliases WHERE {{0}} IN {EACH} ORDER BY uid"
_CLOCKS = f"""
    WITH chosen AS {EACH}
    SELECT i.message, field || '.' || i.number, clock
    FROM items i CROSS JOIN stamps s ON subject = 'item' AND s.id = +i.id
    WHERE i.message IN chosen
    UNION ALL SELECT s.id, field, clock FROM stamps s WHERE subject = 'message' AND s.id IN chosen
    AND (field = 'born' OR field GLOB '{REPLACED}*')
    UNION ALL SELECT message, 'source.' || path, clock FROM sightings CROSS JOIN stamps s
    ON subject = 'message' AND s.id = +message AND field = 'source.' || source JOIN sources f ON f.id = source
    WHERE message IN chosen"""
_ORIGINS = f"SELECT memory, uid FROM origins JOIN messages ON id = message WHERE memory IN {EACH}"
_PLAIN_FIELDS = ("user", "id", "scope", "session", "source", "room", "text", "type", "summary", "salience")
_MEMORIES = f"""
    SELECT i.id, i.wing, i.time, m.used, m.tags, m.metadata, m.pinned, i.archived,
           i.user, m.uid, i.scope, s.name, f.path, i.room, t.text, m.type, m.summary, m.salience
    FROM memories m CROSS JOIN items i ON i.id = m.item JOIN texts t ON t.id = i.text
    LEFT JOIN sessions s ON s.id = i.session LEFT JOIN sources f ON f.id = i.source
    WHERE m.item IN {EACH} ORDER BY m.item"""


def _grouped(db: Db, sql: str, *params: Any) -> dict[int, list[Any]]:
    """The rest of each row, by its first column."""
    groups = defaultdict(list)
    for row in db.execute(sql, params):
        groups[row[0]].append(row[1:])
    return groups


def _began(db: Db, key: str, ids: list[int]) -> dict[int, str]:
    sql = f"SELECT i.{key}, f.wing FROM items i CROSS JOIN first_wings f ON f.item = i.id WHERE i.{key} IN {EACH}"
    return {id: keys.message_id(wing) for id, wing in db.execute(sql, (array(ids),))}


def _step(
    call: int,
    result: int | None,
    outcome: Outcome | None,
    exit_code: int | None,
    lines_after: int | None,
    guessed: int,
) -> records.Step:
    return records.Step(
        call=keys.message_id(call),
        result=None if result is None else keys.message_id(result),
        outcome=outcome,
        exit_code=exit_code,
        lines_after=lines_after,
        guessed=bool(guessed),
    )


def _drawers(found: list[Any]) -> list[Drawer]:
    """A document that lost near-duplicates has gaps between its drawers, which its text does not."""
    spans = without_gaps((start, start + len(text)) for start, text, *_ in found)
    return [
        Drawer(number, start, end, room, bool(archived))
        for (_, _, number, room, archived), (start, end) in zip(found, spans, strict=True)
    ]

-- The feed: one row for each thing that other stores should have, moved to the end whenever that thing changes.
-- It holds no text, name or hash of content. See feed.py.
CREATE TABLE feed (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    other_kind TEXT,       -- NULL for a message, as most are.
    row INTEGER NOT NULL,  -- In the kind's table. For a tombstone its uid, for a rule its time, and 0 for all identities.
    origin INTEGER,        -- The peer that sent it just as it is, and so need not get it back.
    kind TEXT AS (coalesce(other_kind, 'message'))
);
CREATE UNIQUE INDEX feed_by_row ON feed (row, coalesce(other_kind, 0));
CREATE INDEX feed_by_kind ON feed (other_kind) WHERE other_kind NOT NULL;

-- How far each run of the daemon has let the feed be read. A restored or copied store lacks the end of this.
CREATE TABLE runs (id INTEGER PRIMARY KEY, reached INTEGER NOT NULL);

-- The messages and memories that a peer may have, by their tombstones' uids. Their erasure travels even from a private wing.
CREATE TABLE sent (uid INTEGER PRIMARY KEY);

CREATE TABLE peers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    store INTEGER NOT NULL UNIQUE,
    name TEXT UNIQUE,  -- In the settings, if this store has called it.
    machine TEXT,      -- What it calls itself, if it has called this store.
    received TEXT,     -- Our cursor in its feed.
    confirmed TEXT,    -- Its cursor in ours.
    last INTEGER
);

-- A forget by text that a peer did not search for. The length tells when that forget has been repeated.
CREATE TABLE unsearched (peer TEXT NOT NULL, length INTEGER NOT NULL, PRIMARY KEY (peer, length)) WITHOUT ROWID;

-- Every remote that a wing has had in any store. Wings of one name with none in common are different projects.
CREATE TABLE wing_remotes (
    wing INTEGER NOT NULL REFERENCES wings ON DELETE CASCADE,
    remote TEXT NOT NULL COLLATE NOCASE,
    UNIQUE (wing, remote) ON CONFLICT REPLACE
);
CREATE TRIGGER keep_remote AFTER UPDATE OF remote ON wings WHEN new.remote NOT NULL BEGIN
    INSERT INTO wing_remotes SELECT new.id, new.remote
    WHERE NOT EXISTS (SELECT 1 FROM wing_remotes WHERE wing = new.id AND remote = new.remote);
END;

-- The wing that an item began in, as a rule names it, if a merge of wings has moved the item.
CREATE TABLE first_wings (item INTEGER PRIMARY KEY REFERENCES items ON DELETE CASCADE, wing INTEGER NOT NULL);

-- The names that a wing had before it was renamed, as a rule names them. An alias may also come from a merge.
CREATE TABLE former_names (
    wing INTEGER NOT NULL REFERENCES wings ON DELETE CASCADE,
    name INTEGER NOT NULL,
    PRIMARY KEY (wing, name)
) WITHOUT ROWID;

-- Where a text's letters came from, and which were forgotten, as numbers in JSON. See text/tracing.py.
CREATE TABLE traces (
    item INTEGER UNIQUE REFERENCES items ON DELETE CASCADE,
    message INTEGER UNIQUE REFERENCES messages ON DELETE CASCADE,
    trace BLOB NOT NULL
);

-- Format 1's tombstones have no time, but are older than this.
INSERT INTO meta SELECT 'upgraded', unixepoch('now') * 1000 + 1000 FROM tombstones LIMIT 1;

INSERT INTO feed (other_kind, row)
SELECT 'unsure', uid FROM tombstones
UNION ALL SELECT NULL, id FROM messages
UNION ALL SELECT 'memory', item FROM memories
UNION ALL SELECT 'succession', item FROM memories WHERE superseded_by NOT NULL
UNION ALL SELECT 'tunnel', id FROM tunnels
UNION ALL SELECT 'identity', 0;

-- Peers pass on what a merge changes, so nothing may enter the feed unless it has changed. Or they would never stop.
CREATE VIEW feed_touch (kind, row) AS SELECT 0, 0 WHERE 0;
CREATE TRIGGER feed_touch INSTEAD OF INSERT ON feed_touch WHEN new.row NOT NULL BEGIN
    DELETE FROM feed WHERE kind = new.kind AND row = new.row;
    INSERT INTO feed (other_kind, row) VALUES (nullif(new.kind, 'message'), new.row);
END;
CREATE VIEW feed_item (item) AS SELECT 0 WHERE 0;
CREATE TRIGGER feed_item INSTEAD OF INSERT ON feed_item BEGIN
    INSERT INTO feed_touch SELECT iif(message IS NULL, 'memory', 'message'), coalesce(message, id) FROM items WHERE id = new.item;
END;

-- A message enters with its first turn, and a document with its first version.
CREATE TRIGGER feed_turn AFTER INSERT ON turns BEGIN INSERT INTO feed_touch VALUES ('message', new.message); END;
CREATE TRIGGER feed_sighting AFTER INSERT ON sightings
WHEN EXISTS (SELECT 1 FROM turns WHERE message = new.message)
    OR (SELECT role IS NULL FROM items WHERE message = new.message LIMIT 1) BEGIN
    INSERT INTO feed_touch VALUES ('message', new.message);
END;
CREATE TRIGGER feed_message AFTER UPDATE OF hash, inherited ON messages
WHEN (new.hash, new.inherited) <> (old.hash, old.inherited) BEGIN
    INSERT INTO feed_touch VALUES ('message', new.id);
END;
CREATE TRIGGER feed_no_message AFTER DELETE ON messages BEGIN DELETE FROM feed WHERE kind = 'message' AND row = old.id; END;
CREATE TRIGGER feed_memory AFTER INSERT ON memories BEGIN INSERT INTO feed_touch VALUES ('memory', new.item); END;
CREATE TRIGGER feed_no_memory AFTER DELETE ON memories BEGIN
    DELETE FROM feed WHERE kind IN ('memory', 'succession') AND row = old.item;
END;
CREATE TRIGGER feed_version AFTER INSERT ON versions BEGIN
    INSERT INTO feed_touch VALUES (iif(new.subject = 'item', 'memory', 'message'), new.id);
END;
CREATE TRIGGER feed_alias AFTER INSERT ON aliases BEGIN
    INSERT INTO feed_touch VALUES ('message', new.message), ('memory', new.memory);
END;
CREATE TRIGGER feed_stamp BEFORE INSERT ON stamps WHEN new.clock IS NOT (
    SELECT clock FROM stamps WHERE subject = new.subject AND id = new.id AND field = new.field) BEGIN
    INSERT INTO feed_item SELECT new.id WHERE new.subject = 'item' AND new.field <> 'successor';
    INSERT INTO feed_touch SELECT 'succession', new.id WHERE new.field = 'successor';
    INSERT INTO feed_touch SELECT 'identity', 0 WHERE new.subject = 'user';
    INSERT INTO feed_touch SELECT new.subject, new.id WHERE new.subject IN ('message', 'session', 'wing');
END;

CREATE TRIGGER feed_tunnel AFTER INSERT ON tunnels BEGIN INSERT INTO feed_touch VALUES ('tunnel', new.id); END;
CREATE TRIGGER feed_weight AFTER UPDATE ON tunnels BEGIN INSERT INTO feed_touch VALUES ('tunnel', new.id); END;
CREATE TRIGGER feed_no_tunnel AFTER DELETE ON tunnels BEGIN DELETE FROM feed WHERE kind = 'tunnel' AND row = old.id; END;
CREATE TRIGGER feed_link AFTER INSERT ON tunnel_stamps BEGIN INSERT INTO feed_touch VALUES ('untunnel', new.id); END;
CREATE TRIGGER feed_relink AFTER UPDATE ON tunnel_stamps BEGIN INSERT INTO feed_touch VALUES ('untunnel', new.id); END;
CREATE TRIGGER feed_no_link AFTER DELETE ON tunnel_stamps BEGIN DELETE FROM feed WHERE kind = 'untunnel' AND row = old.id; END;

-- A session and a wing also go along with each of their messages.
CREATE TRIGGER feed_session AFTER UPDATE OF compacted, automatic, parent ON sessions
WHEN (new.compacted, new.automatic, new.parent) IS NOT (old.compacted, old.automatic, old.parent) BEGIN
    INSERT INTO feed_touch VALUES ('session', new.id);
END;
CREATE TRIGGER feed_no_session AFTER DELETE ON sessions BEGIN DELETE FROM feed WHERE kind = 'session' AND row = old.id; END;
CREATE TRIGGER feed_wing_alias AFTER INSERT ON wing_aliases BEGIN INSERT INTO feed_touch VALUES ('wing', new.wing); END;
CREATE TRIGGER feed_wing_remote AFTER INSERT ON wing_remotes BEGIN INSERT INTO feed_touch VALUES ('wing', new.wing); END;
CREATE TRIGGER feed_former_name AFTER INSERT ON former_names BEGIN INSERT INTO feed_touch VALUES ('wing', new.wing); END;
CREATE TRIGGER feed_no_wing AFTER DELETE ON wings BEGIN DELETE FROM feed WHERE kind = 'wing' AND row = old.id; END;

CREATE TRIGGER feed_rule AFTER INSERT ON rules BEGIN INSERT INTO feed_touch VALUES ('rule', new.made); END;
CREATE TRIGGER feed_tombstone AFTER INSERT ON tombstones WHEN new.kind IN ('erased', 'compacted', 'blanked') BEGIN
    INSERT INTO feed_touch VALUES ('tombstone', new.uid);
    INSERT INTO feed_touch SELECT 'message', id FROM messages WHERE uid = new.uid AND new.kind = 'blanked';
END;
CREATE TRIGGER feed_blanked_again AFTER UPDATE OF clock ON tombstones WHEN new.clock <> old.clock BEGIN
    INSERT INTO feed_touch VALUES ('tombstone', new.uid);
    INSERT INTO feed_touch SELECT 'message', id FROM messages WHERE uid = new.uid;
END;

-- What was passed over while its wing was private.
CREATE TRIGGER feed_opened AFTER UPDATE OF private ON wings WHEN old.private AND NOT new.private BEGIN
    INSERT INTO feed_touch SELECT 'tombstone', uid FROM tombstones WHERE wing = new.id;
    INSERT INTO feed_touch SELECT DISTINCT 'message', message FROM items WHERE wing = new.id;
    INSERT INTO feed_touch SELECT 'message', message FROM sessions s JOIN turns ON session = s.id WHERE wing = new.id;
    INSERT INTO feed_touch SELECT 'memory', id FROM items WHERE message IS NULL
        AND (wing = new.id OR session IN (SELECT id FROM sessions WHERE wing = new.id));
    INSERT INTO feed_touch SELECT 'succession', item FROM memories WHERE superseded_by NOT NULL;
    INSERT INTO feed_touch SELECT 'tunnel', id FROM tunnels;
    INSERT INTO feed_touch SELECT 'untunnel', id FROM tunnel_stamps;
END;

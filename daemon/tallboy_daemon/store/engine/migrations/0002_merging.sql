-- What a merge needs in order to end the same in every store. None of it holds or derives from anyone's text.

-- The other names that a user has in their other stores. Ids hash the name.
CREATE TABLE seeds (user TEXT NOT NULL, seed TEXT NOT NULL, PRIMARY KEY (user, seed)) WITHOUT ROWID;

-- The uid that another store gave to the same message or memory.
CREATE TABLE aliases (
    uid INTEGER PRIMARY KEY,
    message INTEGER REFERENCES messages ON DELETE CASCADE,
    memory INTEGER REFERENCES items ON DELETE CASCADE
);
CREATE INDEX aliases_by_message ON aliases (message) WHERE message IS NOT NULL;
CREATE INDEX aliases_by_memory ON aliases (memory) WHERE memory IS NOT NULL;

-- The edits and blankings that a memory's or document's content has been through. See versions.py.
CREATE TABLE versions (
    subject TEXT NOT NULL,  -- 'item' or 'message'
    id INTEGER NOT NULL,
    clock INTEGER NOT NULL,
    blanked INTEGER,        -- NULL for an edit; else how long the forgotten text was, or 0 if that is unknown.
    PRIMARY KEY (subject, id, clock)
) WITHOUT ROWID;
-- Format 1 noted no edits, so any of its memories may differ from another store's without being older.
INSERT INTO versions SELECT 'item', item, 1000 + (random() & 0xFFFFFFFFFF), NULL FROM memories;
INSERT INTO versions SELECT 'message', message, max(max(time) * 1000, 1000), NULL FROM items
WHERE message IS NOT NULL AND scope <> 'turns' GROUP BY message;

-- When a field last changed, in microseconds; the latest change wins a merge. See stamps.py.
CREATE TABLE stamps (
    subject TEXT NOT NULL,
    id NOT NULL,  -- A row of the subject's table, or a user.
    field TEXT NOT NULL,
    clock INTEGER NOT NULL,
    PRIMARY KEY (subject, id, field)
) WITHOUT ROWID;
INSERT INTO stamps SELECT subject, id, 'own', 1 FROM versions WHERE subject = 'message';  -- See documents.py.
-- A change is later than the one that it replaces, even if that came from a machine whose time is ahead.
CREATE VIEW stamp (subject, id, field) AS SELECT 0, 0, 0 WHERE 0;
CREATE TRIGGER stamp INSTEAD OF INSERT ON stamp BEGIN
    INSERT INTO stamps VALUES (new.subject, new.id, new.field, CAST(unixepoch('subsec') * 1000000 AS INTEGER))
    ON CONFLICT DO UPDATE SET clock = max(excluded.clock, clock + 1);
END;
CREATE TRIGGER stamp_archived AFTER UPDATE OF archived ON items WHEN new.archived <> old.archived BEGIN
    INSERT INTO stamp VALUES ('item', new.id, 'archived');
END;
CREATE TRIGGER stamp_room AFTER UPDATE OF room ON items WHEN new.room <> old.room BEGIN
    INSERT INTO stamp VALUES ('item', new.id, 'room');
END;
CREATE TRIGGER stamp_pinned AFTER UPDATE OF pinned ON memories BEGIN
    INSERT INTO stamp VALUES ('item', new.item, 'pinned');
END;
CREATE TRIGGER stamp_successor AFTER UPDATE OF superseded_by ON memories WHEN new.superseded_by IS NOT NULL BEGIN
    INSERT INTO stamp VALUES ('item', new.item, 'successor');
END;
CREATE TRIGGER stamp_title AFTER UPDATE OF title ON sessions WHEN new.title IS NOT old.title BEGIN
    INSERT INTO stamp VALUES ('session', new.id, 'title');
END;
CREATE TRIGGER stamp_wing AFTER UPDATE OF name ON wings BEGIN INSERT INTO stamp VALUES ('wing', new.id, 'name'); END;
CREATE TRIGGER stamp_identity AFTER INSERT ON identities BEGIN INSERT INTO stamp VALUES ('user', new.user, 'identity'); END;
CREATE TRIGGER stamp_new_identity AFTER UPDATE ON identities BEGIN INSERT INTO stamp VALUES ('user', new.user, 'identity'); END;
CREATE TRIGGER stamp_no_identity AFTER DELETE ON identities BEGIN INSERT INTO stamp VALUES ('user', old.user, 'identity'); END;

CREATE TRIGGER unstamp_item AFTER DELETE ON items BEGIN
    DELETE FROM stamps WHERE subject = 'item' AND id = old.id;
    DELETE FROM versions WHERE subject = 'item' AND id = old.id;
END;
CREATE TRIGGER unstamp_message AFTER DELETE ON messages BEGIN
    DELETE FROM stamps WHERE subject = 'message' AND id = old.id;
    DELETE FROM versions WHERE subject = 'message' AND id = old.id;
END;
CREATE TRIGGER unstamp_session AFTER DELETE ON sessions BEGIN DELETE FROM stamps WHERE subject = 'session' AND id = old.id; END;
CREATE TRIGGER unstamp_wing AFTER DELETE ON wings BEGIN DELETE FROM stamps WHERE subject = 'wing' AND id = old.id; END;

-- When the link of two items last changed; `a` is the lower. A row without a tunnel says that it was removed.
CREATE TABLE tunnel_stamps (
    id INTEGER PRIMARY KEY,
    user TEXT NOT NULL,
    a INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    b INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    clock INTEGER NOT NULL,
    UNIQUE (a, b, user)
);
CREATE INDEX tunnel_stamps_by_b ON tunnel_stamps (b);
CREATE VIEW stamp_tunnel (user, a, b) AS SELECT 0, 0, 0 WHERE 0;
CREATE TRIGGER stamp_tunnel INSTEAD OF INSERT ON stamp_tunnel
WHEN (SELECT count(*) FROM items WHERE id IN (new.a, new.b)) = 2 BEGIN
    INSERT INTO tunnel_stamps (user, a, b, clock)
    VALUES (new.user, min(new.a, new.b), max(new.a, new.b), CAST(unixepoch('subsec') * 1000000 AS INTEGER))
    ON CONFLICT DO UPDATE SET clock = max(excluded.clock, clock + 1);
END;
CREATE TRIGGER stamp_linked AFTER INSERT ON tunnels BEGIN INSERT INTO stamp_tunnel VALUES (new.user, new.a, new.b); END;
CREATE TRIGGER stamp_weighed AFTER UPDATE ON tunnels BEGIN INSERT INTO stamp_tunnel VALUES (new.user, new.a, new.b); END;
CREATE TRIGGER stamp_unlinked AFTER DELETE ON tunnels BEGIN INSERT INTO stamp_tunnel VALUES (old.user, old.a, old.b); END;

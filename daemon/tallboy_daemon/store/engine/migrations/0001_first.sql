-- Times are epoch milliseconds. Only `texts`, `memories`, `sessions.title`, `identities`, `file_changes`
-- and `audit.query` hold what anyone said; `keywords`, `vectors` and `vector_bits` derive from it.

CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;

-- Keys that derive from text are hashed with the first secret. The others came with imported exports.
CREATE TABLE secrets (id INTEGER PRIMARY KEY, secret BLOB NOT NULL UNIQUE);
INSERT INTO secrets (secret) VALUES (randomblob(32));

CREATE TABLE wings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    user TEXT NOT NULL,
    name TEXT NOT NULL,
    private INTEGER NOT NULL DEFAULT 0,
    excluded INTEGER NOT NULL DEFAULT 0,
    -- Duplicates that were offered and not stored, and so are not in `tallies`.
    exact_refused INTEGER NOT NULL DEFAULT 0,
    near_refused INTEGER NOT NULL DEFAULT 0,
    UNIQUE (name, user)
);
CREATE TABLE wing_aliases (
    user TEXT NOT NULL,
    name TEXT NOT NULL,
    wing INTEGER NOT NULL REFERENCES wings ON DELETE CASCADE,
    PRIMARY KEY (name, user)
) WITHOUT ROWID;
CREATE TABLE wing_folders (
    user TEXT NOT NULL,
    folder TEXT NOT NULL,
    wing INTEGER NOT NULL REFERENCES wings ON DELETE CASCADE,
    repository INTEGER NOT NULL,  -- The root of one, so it claims the folders below it.
    PRIMARY KEY (user, folder)
) WITHOUT ROWID;

-- Where text came from: a log's path or a document's name.
CREATE TABLE sources (id INTEGER PRIMARY KEY, user TEXT NOT NULL, path TEXT NOT NULL, UNIQUE (path, user));

-- How far each watched log has been read.
CREATE TABLE logs (
    path TEXT PRIMARY KEY,
    agent TEXT NOT NULL,
    root TEXT NOT NULL,
    version INTEGER NOT NULL,
    cursor TEXT,
    stamp TEXT,  -- The file's state when it was last read to its end.
    bytes INTEGER NOT NULL DEFAULT 0,
    messages INTEGER NOT NULL DEFAULT 0,
    noise INTEGER NOT NULL DEFAULT 0,
    unparsed INTEGER NOT NULL DEFAULT 0,
    unparsed_run INTEGER NOT NULL DEFAULT 0,  -- Since the last message.
    -- To know a file again under a new name, where its format holds no session id.
    inode INTEGER,
    head_bytes INTEGER,
    head_crc INTEGER
);
CREATE INDEX logs_by_inode ON logs (inode) WHERE inode IS NOT NULL;
CREATE INDEX logs_by_size ON logs (bytes) WHERE inode IS NOT NULL;
-- For `status`, which every command asks for.
CREATE INDEX logs_by_root ON logs (agent, root, bytes, messages, noise, unparsed);
CREATE INDEX logs_not_understood ON logs (unparsed_run) WHERE unparsed_run > 0;

-- A session that only memories name has no messages, wing or times.
CREATE TABLE sessions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    user TEXT NOT NULL,
    name TEXT NOT NULL,
    agent TEXT,
    wing INTEGER REFERENCES wings,
    title TEXT,
    started INTEGER,
    ended INTEGER,
    messages INTEGER NOT NULL DEFAULT 0,
    compacted INTEGER,
    UNIQUE (name, user)
);
CREATE INDEX sessions_by_end ON sessions (user, ended);
CREATE INDEX sessions_by_wing ON sessions (wing, ended);

-- A message or document. Its text, role and time are those of its drawers.
CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid INTEGER NOT NULL UNIQUE,  -- The hash of its key; also its public id.
    hash INTEGER NOT NULL,        -- Of its whole text.
    length INTEGER NOT NULL,
    numbered INTEGER NOT NULL,    -- Drawers ever cut from it, so that no id comes twice.
    inherited INTEGER NOT NULL DEFAULT 0,  -- Seen only as a fork's copy so far.
    subagent INTEGER NOT NULL DEFAULT 0,
    digest INTEGER                -- A document's text as given, or a turn's lineage, hashed with the secret.
);
CREATE INDEX documents_by_digest ON messages (digest) WHERE digest IS NOT NULL;

-- A session's messages in order. Forks share messages.
CREATE TABLE turns (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    position INTEGER NOT NULL,  -- Microseconds, forced to rise within one log.
    message INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    PRIMARY KEY (session, position, message)
) WITHOUT ROWID;
CREATE UNIQUE INDEX turns_by_message ON turns (message, session);

-- Every source in which a message was seen.
CREATE TABLE sightings (
    message INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    PRIMARY KEY (message, source)
) WITHOUT ROWID;
CREATE INDEX sightings_by_source ON sightings (source);

-- Identical items of one user share a text and its vector.
CREATE TABLE texts (id INTEGER PRIMARY KEY AUTOINCREMENT, user TEXT NOT NULL, hash INTEGER NOT NULL, text TEXT NOT NULL);
CREATE INDEX texts_by_hash ON texts (hash);
CREATE TABLE vectors (text INTEGER PRIMARY KEY REFERENCES texts ON DELETE CASCADE, vector BLOB NOT NULL);

-- Drawers and memories. A memory has no message.
CREATE TABLE items (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    user TEXT NOT NULL,
    scope TEXT NOT NULL,
    wing INTEGER,
    session INTEGER,
    source INTEGER,
    role TEXT,
    room TEXT NOT NULL,
    time INTEGER NOT NULL,
    text INTEGER NOT NULL,
    size INTEGER NOT NULL,  -- Of its text, in bytes.
    message INTEGER,
    number INTEGER,
    start INTEGER,     -- In characters, within the message.
    embedded INTEGER,  -- 0 while it waits for a vector, NULL if it gets none.
    archived INTEGER NOT NULL DEFAULT 0,
    twin INTEGER REFERENCES items ON DELETE SET NULL  -- The earliest near-duplicate in the window before it.
);
CREATE INDEX items_by_message ON items (message, start);
CREATE INDEX items_by_text ON items (text, wing);
CREATE INDEX items_by_time ON items (time);
CREATE INDEX items_by_wing ON items (wing, time);
-- Only the rarer values: the common ones are soon found by walking `items_by_time`.
CREATE INDEX items_by_role ON items (role, time) WHERE role = 'user' OR role = 'assistant' OR role = 'thinking' OR role = 'brief';
CREATE INDEX items_by_room ON items (room, time) WHERE room = 'procedural' OR room = 'emotional' OR room = 'reflective';
CREATE INDEX items_by_scope ON items (scope, time) WHERE scope = 'session' OR scope = 'user' OR scope = 'global';
CREATE INDEX items_by_twin ON items (twin) WHERE twin IS NOT NULL;
CREATE INDEX items_to_embed ON items (time) WHERE embedded = 0;
CREATE INDEX items_with_vectors ON items (wing, scope, time) WHERE embedded IS NOT NULL;
CREATE INDEX items_archived ON items (time) WHERE archived = 1;
CREATE INDEX memories_by_time ON items (time) WHERE message IS NULL;
CREATE INDEX memories_by_session ON items (session) WHERE message IS NULL;

CREATE TABLE memories (
    item INTEGER PRIMARY KEY REFERENCES items ON DELETE CASCADE,
    uid TEXT NOT NULL UNIQUE,
    type TEXT NOT NULL,
    summary TEXT,
    tags TEXT NOT NULL,
    metadata TEXT NOT NULL,
    salience REAL NOT NULL,  -- As it was at `used`.
    used INTEGER NOT NULL,
    pinned INTEGER NOT NULL,
    superseded_by INTEGER REFERENCES items ON DELETE SET NULL
);
CREATE INDEX memories_by_successor ON memories (superseded_by) WHERE superseded_by IS NOT NULL;

-- The messages that a summary or a promoted memory quotes. Erasing one of them erases the memory.
CREATE TABLE origins (
    memory INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    message INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    PRIMARY KEY (memory, message)
) WITHOUT ROWID;
CREATE INDEX origins_by_message ON origins (message);

-- An edit, made by a recorded tool call or described by a memory.
CREATE TABLE file_changes (
    id INTEGER PRIMARY KEY,
    message INTEGER REFERENCES messages ON DELETE CASCADE,
    memory INTEGER REFERENCES items ON DELETE CASCADE,
    path TEXT NOT NULL,
    change_type TEXT NOT NULL,
    lines_added INTEGER NOT NULL,
    lines_removed INTEGER NOT NULL
);
CREATE INDEX file_changes_by_message ON file_changes (message);
CREATE INDEX file_changes_by_memory ON file_changes (memory) WHERE memory IS NOT NULL;

CREATE TABLE tunnels (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    user TEXT NOT NULL,
    a INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    b INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    weight REAL NOT NULL
);
CREATE INDEX tunnels_by_a ON tunnels (a);
CREATE INDEX tunnels_by_b ON tunnels (b);

-- What each session was served by `context`. It counts only while the session has not compacted again.
CREATE TABLE served (
    id INTEGER PRIMARY KEY,
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    item INTEGER REFERENCES items ON DELETE CASCADE,  -- NULL for the identity.
    text INTEGER NOT NULL,  -- The id of the item's text at the time.
    compacted INTEGER       -- The session's at the time.
);
CREATE INDEX served_by_session ON served (session);
CREATE INDEX served_by_item ON served (item);

CREATE TABLE identities (user TEXT PRIMARY KEY, text TEXT NOT NULL) WITHOUT ROWID;

-- One row for each call. `ids` are those served or changed, and `wings` all that it reveals something of.
CREATE TABLE audit (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time INTEGER NOT NULL,
    method TEXT NOT NULL,
    client TEXT,
    user TEXT NOT NULL,
    wing TEXT,
    session TEXT,
    query TEXT,
    ids TEXT NOT NULL DEFAULT '[]',
    duration_ms REAL NOT NULL,
    error TEXT,
    wings TEXT NOT NULL DEFAULT '[]'
);
CREATE INDEX audit_by_time ON audit (user, time);

-- What must never be written from a log again. See keys.py for what a uid can name.
CREATE TABLE tombstones (uid INTEGER PRIMARY KEY, user TEXT NOT NULL);

-- Spans of time that are not recorded: before a flush, or during a pause. NULL means any user, any wing, no end.
CREATE TABLE cutoffs (
    id INTEGER PRIMARY KEY,
    reason TEXT NOT NULL,  -- 'erased', 'turns' (only they were erased) or 'paused'
    user TEXT,
    wing INTEGER REFERENCES wings ON DELETE CASCADE,
    since INTEGER,
    until INTEGER          -- Exclusive.
);

-- The exports and backups that we wrote, for erasure's receipts. A NULL user means every user.
CREATE TABLE copies (path TEXT PRIMARY KEY, user TEXT) WITHOUT ROWID;

-- The keyword index, by item. `shelf` is a drawer's wing as a token, so that a search can keep to one wing.
CREATE VIRTUAL TABLE keywords USING fts5(
    words, shelf, content = '', tokenize = 'porter unicode61 remove_diacritics 2'
);
INSERT INTO keywords (keywords, rank) VALUES ('secure-delete', 1);

-- `vector_bits`, the sqlite-vec index, is made once the embedder's dimension is known.

-- Running counts of the items that are not archived, so that statistics need no scan.
-- `repeats` counts drawers whose text the wing already had; only its sum over a wing has meaning.
CREATE TABLE tallies (
    user TEXT NOT NULL,
    wing INTEGER NOT NULL,  -- 0 for none.
    scope TEXT NOT NULL,
    room TEXT NOT NULL,
    drawers INTEGER NOT NULL,
    memories INTEGER NOT NULL,
    repeats INTEGER NOT NULL,
    folded INTEGER NOT NULL,
    PRIMARY KEY (user, wing, scope, room)
) WITHOUT ROWID;
CREATE TABLE activity (
    wing INTEGER NOT NULL,
    day INTEGER NOT NULL,
    drawers INTEGER NOT NULL,
    PRIMARY KEY (wing, day)
) WITHOUT ROWID;

-- Not a view of anything: inserting an item with the sign 1 or -1 counts it in or out.
CREATE VIEW tally (sign, id, user, wing, scope, room, text, message, archived, twin, time) AS
SELECT 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 WHERE 0;
CREATE TRIGGER tally_item INSTEAD OF INSERT ON tally WHEN NOT new.archived BEGIN
    INSERT INTO tallies VALUES (
        new.user, coalesce(new.wing, 0), new.scope, new.room,
        new.sign * (new.message IS NOT NULL),
        new.sign * (new.message IS NULL),
        new.sign * (new.message IS NOT NULL AND EXISTS (
            SELECT 1 FROM items INDEXED BY items_by_text
            WHERE text = new.text AND wing = new.wing AND id <> new.id AND message IS NOT NULL AND NOT archived
        )),
        new.sign * (new.twin IS NOT NULL)
    ) ON CONFLICT DO UPDATE SET
        drawers = drawers + excluded.drawers, memories = memories + excluded.memories,
        repeats = repeats + excluded.repeats, folded = folded + excluded.folded;
    INSERT INTO activity SELECT new.wing, new.time / 86400000, new.sign WHERE new.message IS NOT NULL
    ON CONFLICT DO UPDATE SET drawers = drawers + excluded.drawers;
END;
-- New items are counted by the code that adds them, all at once: a trigger took a tenth of a backfill.
CREATE TRIGGER item_removed AFTER DELETE ON items BEGIN
    INSERT INTO tally VALUES (-1, old.id, old.user, old.wing, old.scope, old.room, old.text, old.message, old.archived, old.twin, old.time);
END;
CREATE TRIGGER item_changed AFTER UPDATE OF wing, scope, room, text, archived, twin, time ON items BEGIN
    INSERT INTO tally VALUES (-1, old.id, old.user, old.wing, old.scope, old.room, old.text, old.message, old.archived, old.twin, old.time);
    INSERT INTO tally VALUES (1, new.id, new.user, new.wing, new.scope, new.room, new.text, new.message, new.archived, new.twin, new.time);
END;

CREATE TRIGGER item_rewritten AFTER UPDATE OF text ON items BEGIN
    UPDATE items SET size = (SELECT octet_length(text) FROM texts WHERE id = new.text) WHERE id = new.id;
END;

-- How often the items of each block of 1,024 ids have changed, so that the catalogue knows what to read again.
CREATE TABLE revisions (block INTEGER PRIMARY KEY, revision INTEGER NOT NULL);
CREATE VIEW revise (item) AS SELECT 0 WHERE 0;
CREATE TRIGGER revise INSTEAD OF INSERT ON revise BEGIN
    INSERT INTO revisions VALUES (new.item / 1024, 1) ON CONFLICT DO UPDATE SET revision = revision + 1;
END;
CREATE TRIGGER revise_removed AFTER DELETE ON items BEGIN INSERT INTO revise VALUES (old.id); END;
CREATE TRIGGER revise_changed AFTER UPDATE OF wing, session, room, time, text, start, archived ON items BEGIN
    INSERT INTO revise VALUES (old.id);
END;
CREATE TRIGGER revise_unembedded AFTER UPDATE OF embedded ON items WHEN old.embedded BEGIN
    INSERT INTO revise VALUES (old.id);
END;
CREATE TRIGGER revise_retold AFTER UPDATE OF summary, tags ON memories BEGIN INSERT INTO revise VALUES (old.item); END;

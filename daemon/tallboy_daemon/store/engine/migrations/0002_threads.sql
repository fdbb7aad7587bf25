-- What logs without trustworthy ids have held, so that their messages are known again: see recording/identity.py.
-- Like tombstones these rows outlive an erasure, so every name and text in them is hashed with the secret.

-- One conversation of one log, followed through renames and rewrites.
CREATE TABLE threads (
    id INTEGER PRIMARY KEY,
    log INTEGER NOT NULL,       -- The path at which it was last read.
    proposed INTEGER NOT NULL,  -- The session that its source gives it there.
    origin INTEGER NOT NULL,    -- What the log itself calls it; 0 for nothing.
    head INTEGER NOT NULL,      -- The first `head_bytes` of the log.
    head_bytes INTEGER NOT NULL,
    folder INTEGER NOT NULL,    -- Its project; 0 for none.
    start INTEGER NOT NULL,     -- The entries before this position were trimmed from the log.
    reached INTEGER NOT NULL,   -- Nor does it hold those from this position on.
    session INTEGER REFERENCES sessions ON DELETE SET NULL
);
CREATE INDEX threads_by_log ON threads (log, proposed);
CREATE INDEX threads_by_session ON threads (session);

-- Every message that a thread has held, in order, whether or not it is stored.
CREATE TABLE entries (
    thread INTEGER NOT NULL REFERENCES threads ON DELETE CASCADE,
    position INTEGER NOT NULL,
    print INTEGER NOT NULL,    -- Its role, its text and the time that the log gives it.
    length INTEGER NOT NULL,
    opening INTEGER NOT NULL,  -- Its role and first words.
    role TEXT NOT NULL,
    label INTEGER NOT NULL,    -- What a later version of it is called; 0 once the log has lost it.
    uid INTEGER NOT NULL,
    PRIMARY KEY (thread, position)
) WITHOUT ROWID;
CREATE INDEX entries_by_print ON entries (print);
CREATE INDEX entries_by_label ON entries (label, thread);
CREATE INDEX entries_by_uid ON entries (uid);

-- How far a reading has come in a thread. An import of a watched log must not move the recorder's place.
CREATE TABLE bookmarks (
    thread INTEGER NOT NULL REFERENCES threads ON DELETE CASCADE,
    watched INTEGER NOT NULL,
    reading INTEGER NOT NULL,
    proposed INTEGER NOT NULL,
    position INTEGER NOT NULL,    -- Of the next entry.
    renumbered INTEGER NOT NULL,  -- Where the log last began to count its ids anew.
    PRIMARY KEY (thread, watched)
) WITHOUT ROWID;
CREATE INDEX bookmarks_by_reading ON bookmarks (reading, proposed);

-- The logs that format 1 has read get their threads by being read once more.
UPDATE logs SET stamp = NULL WHERE inode IS NOT NULL;

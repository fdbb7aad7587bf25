-- A wing with an author is a copy of what that teammate shares. It belongs to a user of its own: see teammates.py.
ALTER TABLE wings ADD COLUMN author TEXT;
ALTER TABLE wings ADD COLUMN hub_wing TEXT;
CREATE INDEX wings_copied ON wings (hub_wing) WHERE author IS NOT NULL;

-- How far each of the hub's wings has been copied.
CREATE TABLE hub_copies (wing TEXT PRIMARY KEY, seq INTEGER NOT NULL) WITHOUT ROWID;

-- What the hub may have, by its tombstone's uid. The hub is told of no other id, not even when that is erased.
CREATE TABLE hub_sent (
    key INTEGER NOT NULL,
    wing TEXT NOT NULL,
    due TEXT,  -- 'vector' if it went without one, and 'removal' once it is gone here.
    PRIMARY KEY (key, wing)
) WITHOUT ROWID;
CREATE INDEX hub_due ON hub_sent (wing, due) WHERE due IS NOT NULL;
-- A document that is replaced leaves no tombstone.
CREATE TRIGGER hub_no_message AFTER DELETE ON messages BEGIN UPDATE hub_sent SET due = 'removal' WHERE key = old.uid; END;

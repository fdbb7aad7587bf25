-- A tombstone says why something must not be written again. See tombstones.py for the kinds, and keys.py for what
-- a uid can name. None is ever removed, so one uid may have several.
ALTER TABLE tombstones RENAME TO first_tombstones;
CREATE TABLE tombstones (
    uid INTEGER NOT NULL,
    kind TEXT NOT NULL,
    user TEXT NOT NULL,      -- Its author too, since one erases only one's own items.
    clock INTEGER NOT NULL,  -- See clock.py.
    -- Where the item was, so that an export of a part carries only its own.
    wing INTEGER REFERENCES wings ON DELETE SET NULL,
    session INTEGER,         -- A hash of its name.
    PRIMARY KEY (uid, kind)
) WITHOUT ROWID;
CREATE INDEX tombstones_by_wing ON tombstones (wing) WHERE wing IS NOT NULL;
INSERT INTO tombstones (uid, kind, user, clock) SELECT uid, 'unsure', user, 0 FROM first_tombstones;
DROP TABLE first_tombstones;

-- What a user asked to forget, for the items that only another store had. See rules.py.
CREATE TABLE rules (
    user TEXT NOT NULL,
    selector TEXT NOT NULL,
    name INTEGER NOT NULL,  -- Hashed with the secret, as is the name that the wing had then; 0 is any wing.
    wing INTEGER NOT NULL,
    before INTEGER NOT NULL,
    made INTEGER NOT NULL,
    PRIMARY KEY (user, name, wing, made)
) WITHOUT ROWID;

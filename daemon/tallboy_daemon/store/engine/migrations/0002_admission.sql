-- Spans of time in which an agent was paused, or a wing or a folder of the settings was excluded. They stay in this store.
CREATE TABLE pauses (
    agent TEXT,
    wing INTEGER REFERENCES wings ON DELETE CASCADE,
    folder TEXT,
    since INTEGER NOT NULL,
    until INTEGER  -- Exclusive; NULL while it lasts.
);
INSERT INTO pauses (agent, since) SELECT j.key, j.value FROM meta, json_each(meta.value) j WHERE meta.key = 'agent_pauses';
DELETE FROM meta WHERE key = 'agent_pauses';

-- A time at which the log held nothing unread. Whatever it has gained was written later, whatever its clock says.
ALTER TABLE logs ADD COLUMN caught_up INTEGER;

-- Sources now read more of a log than format 1 did, and its erasures name only what it had read.
ALTER TABLE logs ADD COLUMN first_read_until INTEGER;
UPDATE logs SET first_read_until = json_extract(cursor, '$.modified') / 1000000 WHERE stamp IS NOT NULL;
INSERT INTO meta SELECT 'first_erased_text', 1
WHERE EXISTS (SELECT 1 FROM texts WHERE instr(text, '[forgotten]'));

-- `host/owner/name`. From here on, `private` and `excluded` are 2 where they come from a folder above: see marks.py.
ALTER TABLE wings ADD COLUMN remote TEXT COLLATE NOCASE;
CREATE INDEX wing_folders_by_wing ON wing_folders (wing);

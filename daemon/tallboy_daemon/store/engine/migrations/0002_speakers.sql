-- 1 if no person spoke in the session, 0 if one has taken up such a session, and NULL for any other.
ALTER TABLE sessions ADD COLUMN automatic INTEGER;
-- The session that it serves or copies. By name, since that one may be read later, or be forgotten.
ALTER TABLE sessions ADD COLUMN parent TEXT;
CREATE INDEX sessions_by_parent ON sessions (parent, user) WHERE parent IS NOT NULL;

CREATE TRIGGER revise_role AFTER UPDATE OF role ON items BEGIN INSERT INTO revise VALUES (old.id); END;

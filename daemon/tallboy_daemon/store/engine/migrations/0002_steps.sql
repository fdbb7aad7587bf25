-- A tool call with its result. The tool, command and paths are read from the call's text: see tables/steps.py.
CREATE TABLE steps (
    call INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
    -- What the log says.
    result INTEGER REFERENCES messages ON DELETE SET NULL,
    outcome TEXT,            -- 'passed', 'failed', 'stopped' (refused or interrupted), or NULL if it is not known.
    exit_code INTEGER,
    lines_after INTEGER,     -- The lines of the call's text that follow its command.
    guessed INTEGER NOT NULL,  -- There was no log to say so, only the stored text.
    call_id INTEGER,         -- The log's name for the call, hashed with the session, while the step is open.
    -- Derived from the text.
    kind TEXT NOT NULL,
    gist INTEGER REFERENCES gists,
    bits0 INTEGER, bits1 INTEGER, bits2 INTEGER, bits3 INTEGER,  -- Of a command: see text/trigrams.py.
    -- Those of the call's drawers.
    wing INTEGER NOT NULL,
    time INTEGER NOT NULL,
    archived INTEGER NOT NULL
);
CREATE INDEX steps_by_time ON steps (time);
CREATE INDEX steps_by_wing ON steps (wing, time);
CREATE INDEX steps_failed ON steps (time) WHERE outcome = 'failed';
CREATE INDEX steps_by_command ON steps (time, call, bits0, bits1, bits2, bits3) WHERE bits0 IS NOT NULL;
CREATE INDEX steps_by_result ON steps (result) WHERE result IS NOT NULL;
CREATE INDEX steps_by_call_id ON steps (call_id) WHERE call_id IS NOT NULL;
CREATE INDEX steps_by_gist ON steps (gist, wing, archived, outcome, time) WHERE gist IS NOT NULL;

CREATE TRIGGER step_follows_drawers AFTER UPDATE OF wing, time, archived ON items WHEN new.role IS NOT NULL BEGIN
    UPDATE steps SET wing = new.wing, time = new.time,
        archived = new.archived OR archived AND (SELECT max(archived) FROM items WHERE message = new.message)
    WHERE call = new.message;
END;

-- What the variants of a command have in common. Each goes with the last step that has it.
CREATE TABLE gists (id INTEGER PRIMARY KEY, text TEXT NOT NULL UNIQUE);
CREATE TRIGGER step_removed AFTER DELETE ON steps WHEN old.gist IS NOT NULL BEGIN
    DELETE FROM gists WHERE id = old.gist AND NOT EXISTS (SELECT 1 FROM steps WHERE gist = old.gist);
END;
CREATE TRIGGER step_changed AFTER UPDATE OF gist ON steps WHEN old.gist IS NOT new.gist BEGIN
    DELETE FROM gists WHERE id = old.gist AND NOT EXISTS (SELECT 1 FROM steps WHERE gist = old.gist);
END;

-- Hashes by which a step is found: of the names of a call's files, and of the errors in a result.
CREATE TABLE step_terms (
    message INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    term INTEGER NOT NULL,
    PRIMARY KEY (message, term)
) WITHOUT ROWID;
CREATE INDEX step_terms_by_term ON step_terms (term);

-- The commits that a result tells of. `hash` is as long as it was given, from 7 digits up.
CREATE TABLE commits (
    message INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    hash TEXT NOT NULL,
    logged INTEGER NOT NULL  -- It is from a field of the log, not from the text.
);
CREATE INDEX commits_by_message ON commits (message);
CREATE INDEX commits_by_hash ON commits (hash);

-- A call that failed or was refused changed nothing.
CREATE VIEW changes_made AS SELECT * FROM file_changes c
WHERE NOT EXISTS (SELECT 1 FROM steps WHERE call = c.message AND outcome IN ('failed', 'stopped'));

-- The git branch that a session was on from a time. Like its title, these stop once an erasure has touched it.
CREATE TABLE branches (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    since INTEGER NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (session, since, name)
) WITHOUT ROWID;
CREATE INDEX branches_by_name ON branches (name);
ALTER TABLE sessions ADD COLUMN machine TEXT;
-- Only the settings know this machine's name.
INSERT INTO meta SELECT 'sessions_without_machine', id FROM sessions ORDER BY id DESC LIMIT 1;

-- How many secrets of a kind were redacted from a message. 0 says that its markers were in the log already.
CREATE TABLE leaks (
    message INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    kind TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (message, kind)
) WITHOUT ROWID;

-- Peers get a message or a session again when these change. A message that is only being added has no turn yet.
CREATE TRIGGER feed_step AFTER INSERT ON steps WHEN EXISTS (SELECT 1 FROM turns WHERE message = new.call) BEGIN
    INSERT INTO feed_touch VALUES ('message', new.call);
END;
CREATE TRIGGER feed_ending AFTER UPDATE OF result, outcome, exit_code, lines_after, guessed ON steps
WHEN (coalesce(new.result, old.result), new.outcome, new.exit_code, new.lines_after, new.guessed)
    IS NOT (old.result, old.outcome, old.exit_code, old.lines_after, old.guessed) BEGIN
    INSERT INTO feed_touch VALUES ('message', new.call);
END;
CREATE TRIGGER feed_commit AFTER INSERT ON commits WHEN new.logged BEGIN
    INSERT INTO feed_touch VALUES ('message', new.message);
END;
CREATE TRIGGER feed_branch AFTER INSERT ON branches BEGIN INSERT INTO feed_touch VALUES ('session', new.session); END;
CREATE TRIGGER feed_no_branch AFTER DELETE ON branches BEGIN
    INSERT INTO feed_touch SELECT 'session', id FROM sessions WHERE id = old.session;
END;

-- Sessions whose steps and leaks are still to be read from their stored text, from a position on.
CREATE TABLE unread_sessions (
    session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    position INTEGER
);
INSERT INTO unread_sessions SELECT id, NULL FROM sessions WHERE messages > 0;
-- The logs that remain tell more, so they are read again. Those that name no session are already.
UPDATE logs SET version = 0 WHERE inode IS NULL;

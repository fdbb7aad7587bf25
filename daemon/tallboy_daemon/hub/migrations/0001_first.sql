-- Members are roles, and the schema's owner is the administrator. ../privileges.sql goes with these policies.
-- @vector@ stands for the schema that pgvector is installed in.
CREATE SCHEMA tallboy;

CREATE TABLE tallboy.about (
    version integer NOT NULL,
    space text  -- The embedding model and dimension of all vectors: those of the first member who had any.
);
INSERT INTO tallboy.about VALUES (0, NULL);

CREATE TABLE tallboy.wings (name text PRIMARY KEY);
CREATE TABLE tallboy.grants (
    role text NOT NULL,
    wing text NOT NULL REFERENCES tallboy.wings,
    writes boolean NOT NULL,
    PRIMARY KEY (role, wing)
);

-- Unlike current_user, it is the same inside a SECURITY DEFINER function.
CREATE FUNCTION tallboy.member() RETURNS text LANGUAGE sql STABLE
RETURN coalesce(nullif(current_setting('role'), 'none'), session_user::text);

-- The wings that the member may read, or write, also through a group.
CREATE FUNCTION tallboy.granted(writing boolean) RETURNS text[]
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN ARRAY(
    SELECT DISTINCT g.wing FROM tallboy.grants g JOIN pg_roles r ON r.rolname = g.role
    WHERE (g.writes OR NOT writing) AND pg_has_role(tallboy.member()::name, r.oid, 'USAGE')
);

-- The current state of each message, memory and session. A row that loses its record stays, to tell the copies.
CREATE TABLE tallboy.entries (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key bigint NOT NULL,
    version bigint NOT NULL DEFAULT 0,
    seq bigint NOT NULL,
    wing text NOT NULL REFERENCES tallboy.wings,
    author text NOT NULL DEFAULT tallboy.member(),
    kind text NOT NULL CHECK (kind IN ('message', 'memory', 'summary', 'session')),
    state text NOT NULL DEFAULT 'held' CHECK (state IN ('held', 'withdrawn', 'compacted', 'erased')),
    record text CHECK (octet_length(record) <= 4000000),  -- A line of an export. jsonb could not hold a NUL.
    CHECK ((state = 'held') = (record IS NOT NULL)),
    UNIQUE (wing, author, key)
);
-- ANALYZE would keep whole records, also erased ones, and any role can read them out of EXPLAIN's estimates.
ALTER TABLE tallboy.entries ALTER record SET STATISTICS 0;
CREATE INDEX entries_by_seq ON tallboy.entries (wing, seq);
CREATE SEQUENCE tallboy.changes;

-- What `search` goes by. The text is in the entry.
CREATE TABLE tallboy.drawers (
    entry bigint NOT NULL REFERENCES tallboy.entries,
    time bigint NOT NULL,
    number integer NOT NULL,
    size smallint NOT NULL CHECK (size >= 0),
    continues boolean NOT NULL,
    wing text NOT NULL,
    kind text NOT NULL,
    role text,
    room text NOT NULL,
    words tsvector NOT NULL,
    signs bit(512),  -- Of the vector, cut or padded.
    vector bytea CHECK (octet_length(vector) <= 8192),
    PRIMARY KEY (entry, number)
);
ALTER TABLE tallboy.drawers ALTER vector SET STATISTICS 0;
CREATE INDEX drawers_by_wing ON tallboy.drawers (wing);
CREATE INDEX drawers_by_word ON tallboy.drawers USING gin (words) WITH (gin_pending_list_limit = 256);
CREATE INDEX drawers_by_signs ON tallboy.drawers USING hnsw (signs @vector@.bit_hamming_ops);

-- Kept here, so that they go back in time with a hub that is restored.
CREATE TABLE tallboy.cursors (
    member text NOT NULL DEFAULT tallboy.member(),
    store text NOT NULL,
    wing text NOT NULL,
    sent text,   -- How far that store's feed has arrived.
    terms text,  -- A hash of how it shares the wing; NULL if it does not.
    given bigint NOT NULL DEFAULT 0,  -- How far it may have read the wing.
    PRIMARY KEY (member, store, wing)
);

CREATE TABLE tallboy.removals (
    time timestamptz NOT NULL DEFAULT now(),
    administrator text NOT NULL,
    wing text NOT NULL,
    author text NOT NULL,
    key bigint NOT NULL,
    reason text
);

CREATE FUNCTION tallboy.on_change() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF TG_OP = 'UPDATE' THEN
        IF OLD.state = 'erased' OR OLD.state = 'compacted' AND NEW.state <> 'erased' OR NEW.version < OLD.version
            OR (NEW.state, NEW.version, NEW.record) IS NOT DISTINCT FROM (OLD.state, OLD.version, OLD.record) THEN
            RETURN NULL;
        END IF;
        DELETE FROM tallboy.drawers WHERE entry = OLD.id;
        IF OLD.author <> tallboy.member() THEN
            INSERT INTO tallboy.removals (administrator, wing, author, key, reason)
            VALUES (tallboy.member(), OLD.wing, OLD.author, OLD.key, current_setting('tallboy.reason', true));
        END IF;
    END IF;
    -- A sequence alone commits out of order, and a reader would pass over what came late.
    PERFORM FROM tallboy.wings WHERE name = NEW.wing FOR NO KEY UPDATE;
    NEW.seq := nextval('tallboy.changes');
    RETURN NEW;
END $$;
CREATE TRIGGER on_change BEFORE INSERT OR UPDATE ON tallboy.entries FOR EACH ROW EXECUTE FUNCTION tallboy.on_change();

ALTER TABLE tallboy.about ENABLE ROW LEVEL SECURITY;
ALTER TABLE tallboy.wings ENABLE ROW LEVEL SECURITY;
ALTER TABLE tallboy.grants ENABLE ROW LEVEL SECURITY;
ALTER TABLE tallboy.entries ENABLE ROW LEVEL SECURITY;
ALTER TABLE tallboy.drawers ENABLE ROW LEVEL SECURITY;
ALTER TABLE tallboy.cursors ENABLE ROW LEVEL SECURITY;
ALTER TABLE tallboy.removals ENABLE ROW LEVEL SECURITY;

CREATE POLICY reading ON tallboy.about FOR SELECT USING (true);
CREATE POLICY choosing ON tallboy.about FOR UPDATE USING (space IS NULL AND tallboy.granted(true) <> '{}') WITH CHECK (true);
CREATE POLICY reading ON tallboy.grants FOR SELECT USING (wing = ANY ((SELECT tallboy.granted(false))::text[]));
CREATE POLICY reading ON tallboy.removals FOR SELECT USING (wing = ANY ((SELECT tallboy.granted(false))::text[]));
CREATE POLICY own ON tallboy.cursors USING (member = tallboy.member());

-- After a revoke, an author can still find and take back what they wrote.
CREATE POLICY reading ON tallboy.entries FOR SELECT
USING (wing = ANY ((SELECT tallboy.granted(false))::text[]) OR author = tallboy.member());
CREATE POLICY adding ON tallboy.entries FOR INSERT
WITH CHECK (author = tallboy.member() AND wing = ANY ((SELECT tallboy.granted(true))::text[]));
CREATE POLICY changing ON tallboy.entries FOR UPDATE USING (author = tallboy.member())
WITH CHECK (author = tallboy.member() AND (record IS NULL OR wing = ANY ((SELECT tallboy.granted(true))::text[])));

CREATE POLICY reading ON tallboy.drawers FOR SELECT USING (wing = ANY ((SELECT tallboy.granted(false))::text[]));
CREATE POLICY writing ON tallboy.drawers USING (
    wing = ANY ((SELECT tallboy.granted(true))::text[]) AND EXISTS (
        SELECT FROM tallboy.entries e
        WHERE e.id = entry AND e.author = tallboy.member() AND e.wing = drawers.wing AND e.state = 'held'));

CREATE FUNCTION tallboy.is_chosen(d tallboy.drawers, wings text[], filters jsonb) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN d.wing = ANY (wings)
    AND (filters ->> 'kind' IS NULL OR d.kind = filters ->> 'kind')
    AND (filters ->> 'role' IS NULL OR d.role = filters ->> 'role')
    AND (filters ->> 'room' IS NULL OR d.room = filters ->> 'room')
    AND (filters ->> 'since' IS NULL OR d.time >= (filters ->> 'since')::bigint)
    AND (filters ->> 'until' IS NULL OR d.time <= (filters ->> 'until')::bigint);

-- A query's candidates. Under row-level security `@@` cannot use its index, so this runs as the owner and applies the
-- grants itself, also to what it counts: `total` drawers are searched, and about `holding` of them have each term.
CREATE FUNCTION tallboy.search(terms text[], weights float8[], near bit(512), filters jsonb, most integer)
RETURNS TABLE (
    entry bigint, number integer, "time" bigint, size smallint, continues boolean, role text, vector bytea,
    held boolean[], holding float8[], total float8
)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_custom_plan SET jit = off SET work_mem = '32MB' SET max_parallel_workers_per_gather = 0
SET enable_seqscan = off SET enable_indexscan = off AS $$
#variable_conflict use_column
DECLARE
    rare CONSTANT integer := 1500;  -- Every drawer that has a rarer term is weighed.
    sampled CONSTANT float8 := least(100, 100 * 300 * 8192.0 / greatest(pg_relation_size('tallboy.drawers'), 1));
    wings text[] := ARRAY(SELECT w FROM unnest(tallboy.granted(false)) w WHERE w = coalesce(filters ->> 'wing', w));
    queries tsquery[] := ARRAY(SELECT plainto_tsquery('english', t) FROM unnest(terms[:16]) t);
    counts float8[];
    searched float8;
    common tsquery[];
    together tsquery;
    places tid[] := '{}';
    more tid[];
BEGIN
    most := least(most, 1000);
    WITH sample AS MATERIALIZED (
        SELECT d.words FROM tallboy.drawers d TABLESAMPLE SYSTEM (sampled) REPEATABLE (1)
        WHERE tallboy.is_chosen(d, wings, filters))
    SELECT (SELECT count(*) FROM sample) * 100 / sampled,
           ARRAY(SELECT (SELECT count(*) FROM sample WHERE words @@ q) * 100 / sampled FROM unnest(queries) q)
    INTO searched, counts;

    FOR n IN 1 .. cardinality(queries) LOOP
        CONTINUE WHEN counts[n] > rare OR numnode(queries[n]) = 0;
        more := ARRAY(SELECT d.ctid FROM tallboy.drawers d
                      WHERE d.words @@ queries[n] AND tallboy.is_chosen(d, wings, filters) LIMIT 2 * rare);
        counts[n] := cardinality(more);
        places := places || more;
    END LOOP;

    -- The common terms only count together: all of them, then without the commonest, until there are enough.
    common := ARRAY(SELECT q FROM unnest(queries, counts) t(q, c) WHERE c > rare ORDER BY c);
    FOR n IN REVERSE cardinality(common) .. 1 LOOP
        together := common[1];
        FOR m IN 2 .. n LOOP
            together := together && common[m];
        END LOOP;
        more := ARRAY(SELECT d.ctid FROM tallboy.drawers d
                      WHERE d.words @@ together AND tallboy.is_chosen(d, wings, filters) LIMIT rare);
        places := places || more;
        EXIT WHEN cardinality(more) >= most;
    END LOOP;

    weights := ARRAY(SELECT w * ln(1 + searched / (c + 1)) FROM unnest(weights[:16], counts) t(w, c));
    places := ARRAY(
        SELECT d.ctid FROM tallboy.drawers d WHERE d.ctid = ANY (places)
        ORDER BY (SELECT sum(w) FROM unnest(queries, weights) t(q, w) WHERE d.words @@ q)
                 * CASE WHEN coalesce(d.role, 'user') IN ('user', 'assistant') THEN 1 ELSE 0.8 END DESC, d.time DESC
        LIMIT 2 * most);

    IF near IS NOT NULL THEN
        PERFORM set_config('enable_indexscan', 'on', true), set_config('hnsw.ef_search', most::text, true),
                set_config('hnsw.iterative_scan', 'relaxed_order', true);
        places := places || ARRAY(
            SELECT d.ctid FROM tallboy.drawers d WHERE d.signs IS NOT NULL AND tallboy.is_chosen(d, wings, filters)
            ORDER BY d.signs OPERATOR(@vector@.<~>) near LIMIT most);
    END IF;

    RETURN QUERY SELECT d.entry, d.number, d.time, d.size, d.continues, d.role, d.vector,
                        ARRAY(SELECT d.words @@ q FROM unnest(queries) q),
                        ARRAY(SELECT CASE WHEN numnode(q) > 0 THEN c END FROM unnest(queries, counts) t(q, c)), searched
                 FROM tallboy.drawers d WHERE d.ctid = ANY (places);
END $$;

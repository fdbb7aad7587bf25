-- Run by every `hub init`, since a restore may drop privileges, and a database's default ones may add some.
-- Every role gets the same few, and row-level security decides the rest. TRUNCATE and TRIGGER would pass it by.
DO $$
DECLARE
    relation regclass;
    holder text;
BEGIN
    FOR relation, holder IN
        SELECT DISTINCT c.oid, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END
        FROM pg_class c, aclexplode(c.relacl) a
        WHERE c.relnamespace = 'tallboy'::regnamespace AND a.grantee <> c.relowner AND a.privilege_type <> 'SELECT'
    LOOP
        EXECUTE format('REVOKE ALL ON %s FROM %s CASCADE', relation, holder);
    END LOOP;
END $$;

GRANT USAGE ON SCHEMA tallboy TO PUBLIC;
GRANT EXECUTE ON FUNCTION tallboy.member, tallboy.granted, tallboy.search TO PUBLIC;
REVOKE ALL ON FUNCTION tallboy.on_change FROM PUBLIC;

-- By column, since a privilege on a whole table would let a member lock it. Nobody deletes.
GRANT SELECT ON tallboy.about, tallboy.grants, tallboy.entries, tallboy.drawers, tallboy.cursors, tallboy.removals TO PUBLIC;
GRANT UPDATE (space) ON tallboy.about TO PUBLIC;
GRANT INSERT (wing, key, kind, version, record), UPDATE (state, version, record) ON tallboy.entries TO PUBLIC;
GRANT INSERT (entry, time, number, size, continues, wing, kind, role, room, words, signs, vector), UPDATE (signs, vector)
ON tallboy.drawers TO PUBLIC;
GRANT INSERT (store, wing, sent, terms, given), UPDATE (sent, terms, given) ON tallboy.cursors TO PUBLIC;

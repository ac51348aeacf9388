-- A name as it is compared. lower() alone follows the server's locale, and under the C locale
-- leaves É as it is, so the other letters come from Unicode's table. Lower-casing İ in Python
-- leaves a combining dot, which goes too.
CREATE OR REPLACE FUNCTION cl_store.fold(name text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN btrim(regexp_replace(
    CASE WHEN octet_length(name) = length(name) THEN lower(name COLLATE "C")
         ELSE translate(lower(normalize(name, NFKC) COLLATE "C"),
                        '@@capitals' || chr(775), '@@small_letters')
    END, '\s+', ' ', 'g')) COLLATE "default";

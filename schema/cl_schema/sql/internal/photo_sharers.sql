-- The keys that share a photo with another key, directly or through others, each with its family's number.
-- Of the near-duplicates only copies count: the rest are often different products in the same pose.
CREATE OR REPLACE FUNCTION cl_store.photo_sharers(in_collection integer)
RETURNS TABLE (key text, family integer)
LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    keys text[];
    links integer[];
    parents integer[];
    link integer[];
BEGIN
    WITH shared AS (
        SELECT * FROM (
            SELECT e.key, min(e.key COLLATE "C") OVER (PARTITION BY e.fingerprint) AS other
            FROM cl_store.embeddings e
            WHERE e.collection_id = in_collection AND e.fingerprint = ANY (ARRAY(
                SELECT fingerprint FROM cl_store.embeddings GROUP BY 1 HAVING count(*) > 1))
            UNION ALL
            SELECT e.key, original.key FROM cl_store.duplicates d
            JOIN cl_store.embeddings e ON e.image_id = d.image_id
            JOIN cl_store.embeddings original ON original.image_id = d.group_id
            WHERE d.collection_id = in_collection AND e.fingerprint <> original.fingerprint
              AND e.embedding <#> original.embedding <= -0.99
        ) pairs WHERE key <> other),
    numbered AS (
        SELECT key, (row_number() OVER ())::integer AS number
        FROM (SELECT key FROM shared UNION SELECT other COLLATE "default" FROM shared) sharers)
    SELECT ARRAY(SELECT key FROM numbered ORDER BY number), array_agg(ARRAY[a.number, b.number])
    INTO keys, links
    FROM shared JOIN numbered a USING (key) JOIN numbered b ON b.key = shared.other COLLATE "default";

    -- Union-find, in which a key's parent never has a higher number.
    parents := ARRAY(SELECT generate_series(1, cardinality(keys)));
    FOREACH link SLICE 1 IN ARRAY coalesce(links, '{{1,1}}') LOOP
        FOR side IN 1..2 LOOP
            WHILE parents[link[side]] <> link[side] LOOP
                parents[link[side]] := parents[parents[link[side]]];
                link[side] := parents[link[side]];
            END LOOP;
        END LOOP;
        parents[greatest(link[1], link[2])] := least(link[1], link[2]);
    END LOOP;
    FOR number IN 1..cardinality(keys) LOOP
        parents[number] := parents[parents[number]];
    END LOOP;
    RETURN QUERY SELECT * FROM unnest(keys, parents[:cardinality(keys)]);
END
$$;

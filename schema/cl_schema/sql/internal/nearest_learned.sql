-- The k images nearest to one image after long-term learning. An image without a learned vector has
-- its embedding followed by zeros, so only the head of the query's vector meets it.
CREATE OR REPLACE FUNCTION cl_store.nearest_learned(query_id bigint, k integer)
RETURNS TABLE (image_id bigint, similarity real)
LANGUAGE plpgsql STABLE ROWS 10 SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    original record := cl_store.embedded_image(query_id);
    width integer := vector_dims(original.embedding);
    terms integer := (SELECT c.terms FROM cl_store.consolidations c
                      WHERE c.collection_id = original.collection_id);
    query halfvec := coalesce(
        (SELECT v.vector FROM cl_store.learned_vectors v WHERE v.image_id = query_id),
        (original.embedding::real[] || array_fill(0::real, ARRAY[coalesce(terms, 0)]))::halfvec);
    depth integer;
    ids bigint[];
    similarities real[];
    reached real;
BEGIN
    -- The nearest by embedding may all have moved. If an image beyond them could still belong in
    -- the result, the second pass looks at every image.
    FOREACH depth IN ARRAY ARRAY[greatest(k, 200), NULL] LOOP
        WITH near AS MATERIALIZED (
            SELECT * FROM cl_store.nearest(
                subvector(query, 1, width), depth, original.collection_id, query_id, false)),
        best AS (
            SELECT * FROM near n
            WHERE NOT EXISTS (SELECT FROM cl_store.learned_vectors v WHERE v.image_id = n.image_id)
            UNION ALL
            SELECT v.image_id, -(v.vector <#> query)::real FROM cl_store.learned_vectors v
            WHERE v.collection_id = original.collection_id AND v.image_id <> query_id
            ORDER BY 2 DESC, 1 LIMIT k)
        SELECT array_agg(b.image_id), array_agg(b.similarity), (SELECT min(n.similarity) FROM near n)
        INTO ids, similarities, reached FROM best b;
        EXIT WHEN cardinality(ids) = k AND reached <= ALL (similarities);
    END LOOP;
    RETURN QUERY SELECT * FROM unnest(ids, similarities);
END
$$;

-- The k images nearest to a unit vector, in no order: through the collection's HNSW index where it
-- has one, and by exact scan where it has none, k is large, or the index comes back short.
-- The settings hold for this call alone, whatever the caller's are.
CREATE OR REPLACE FUNCTION cl_store.nearest(
    query halfvec, k integer, in_collection integer, except_image bigint, exact boolean)
RETURNS TABLE (image_id bigint, similarity real)
LANGUAGE plpgsql STABLE ROWS 10 SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    callers_effort text := current_setting('hnsw.ef_search', true);
    ids bigint[];
    similarities real[];
BEGIN
    IF NOT exact AND k <= 250 AND to_regclass('cl_store.embeddings_hnsw_' || in_collection) IS NOT NULL THEN
        PERFORM set_config('hnsw.ef_search', least(160 + 4 * k, 1000)::text, true);
        -- The index is on a cast and for one collection, so both must be literals here.
        EXECUTE format(
            'SELECT array_agg(image_id), array_agg(-distance) FROM (
                 SELECT image_id, embedding::halfvec(%s) <#> $1 AS distance FROM cl_store.embeddings
                 WHERE collection_id = %s ORDER BY distance LIMIT $2 + 1) found
             WHERE image_id IS DISTINCT FROM $3', vector_dims(query), in_collection)
        INTO ids, similarities USING query, k, except_image;
        PERFORM set_config('hnsw.ef_search', callers_effort, true);
        IF cardinality(ids) >= k THEN
            RETURN QUERY SELECT * FROM unnest(ids, similarities) ORDER BY 2 DESC, 1 LIMIT k;
            RETURN;
        END IF;
    END IF;
    RETURN QUERY
    SELECT e.image_id, -(e.embedding <#> query)::real FROM cl_store.embeddings e
    WHERE e.collection_id = in_collection AND e.image_id IS DISTINCT FROM except_image
    ORDER BY 2 DESC, 1 LIMIT k;
END
$$;

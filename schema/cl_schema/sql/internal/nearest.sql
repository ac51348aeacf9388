-- The k images nearest to a unit vector, in no order: through the collection's HNSW index where it
-- has one, and by exact scan where it has none, k is large, or the index comes back short.
-- The settings hold for this call alone, whatever the caller's are.
CREATE OR REPLACE FUNCTION cl_store.nearest(
    query halfvec, k integer, in_collection integer, except_image bigint, exact boolean)
RETURNS TABLE (image_id bigint, similarity real)
LANGUAGE plpgsql STABLE ROWS 10 SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    callers_effort text := current_setting('hnsw.ef_search', true);
    callers_scan text := current_setting('hnsw.iterative_scan', true);
    -- An expression of `embedding`: the vector itself, or its signs, which only give candidates.
    indexed text := pg_get_indexdef(to_regclass('cl_store.embeddings_hnsw_' || in_collection), 1, false);
    by_signs boolean := indexed LIKE '%binary_quantize%';
    ids bigint[];
    similarities real[];
BEGIN
    IF NOT exact AND indexed IS NOT NULL AND k <= 250 THEN
        PERFORM set_config('hnsw.ef_search', CASE WHEN by_signs THEN 1000 ELSE least(160 + 4 * k, 1000) END::text, true),
                set_config('hnsw.iterative_scan', 'relaxed_order', true);
        -- The index is on an expression and for one collection, so both must be literals here.
        EXECUTE format(
            'SELECT array_agg(image_id), array_agg(-(embedding <#> $1)) FROM (
                 SELECT image_id, embedding FROM cl_store.embeddings WHERE collection_id = %s
                 ORDER BY %2$s %3$s (SELECT %2$s FROM (VALUES ($1)) query (embedding)) LIMIT $2) found
             WHERE image_id IS DISTINCT FROM $3',
            in_collection, indexed, CASE WHEN by_signs THEN '<~>' ELSE '<#>' END)
        INTO ids, similarities USING query, CASE WHEN by_signs THEN 900 + 10 * k ELSE k + 1 END, except_image;
        PERFORM set_config('hnsw.ef_search', callers_effort, true),
                set_config('hnsw.iterative_scan', callers_scan, true);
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

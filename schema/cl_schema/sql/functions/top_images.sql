CREATE OR REPLACE FUNCTION cl.top_images(
    concept text, k integer DEFAULT 20, collection text DEFAULT 'default')
RETURNS TABLE (image_id bigint, key text, path text, score real, probability real, rejected boolean)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    in_collection integer := cl_store.collection_id(coalesce(collection, 'default'));
    wanted record := cl_store.named_concept(concept, in_collection);
    weights halfvec[] := wanted.weights[:];
    lowest real;
    ids bigint[];
    scores real[];
BEGIN
    -- Stored scores were summed in another order, so they only choose the candidates, with room
    -- to spare. Either way the order comes from the expression that cl.concept_scores uses.
    IF wanted.detector IS NULL AND k > 0 THEN
        SELECT m.score - 0.001 INTO lowest FROM cl_store.matches m
        WHERE m.concept_id = wanted.concept_id AND m.collection_id = in_collection
        ORDER BY m.score DESC OFFSET k - 1 LIMIT 1;
    ELSIF k > 0 THEN
        -- A sub-concept never outscores its concept, so the k-th best among any images will do.
        SELECT cl_store.response(e.embedding, weights, wanted.biases) - 0.001 INTO lowest
        FROM cl_store.embeddings e
        WHERE e.image_id = ANY (ARRAY(
            SELECT m.image_id FROM cl_store.matches m
            WHERE m.concept_id = wanted.concept_id AND m.collection_id = in_collection
            ORDER BY m.score DESC LIMIT 16::bigint * k))
        ORDER BY 1 DESC OFFSET k - 1 LIMIT 1;
    END IF;
    IF lowest >= (SELECT f.floor FROM cl_store.floors f
                  WHERE f.concept_id = wanted.concept_id AND f.collection_id = in_collection) THEN
        SELECT array_agg(e.image_id), array_agg(cl_store.response(e.embedding, weights, wanted.biases))
        INTO ids, scores
        FROM cl_store.embeddings e
        WHERE e.image_id = ANY (ARRAY(
            SELECT m.image_id FROM cl_store.matches m
            WHERE m.concept_id = wanted.concept_id AND m.collection_id = in_collection
              AND m.score >= lowest));
    ELSE
        -- Planned anew each time, since collections differ in size a thousandfold.
        EXECUTE 'SELECT array_agg(image_id), array_agg(score) FROM (
                     SELECT image_id, cl_store.response(embedding, $1, $2) AS score
                     FROM cl_store.embeddings WHERE collection_id = $3
                     ORDER BY score DESC, image_id LIMIT $4) best'
        INTO ids, scores USING weights, wanted.biases, in_collection, k;
    END IF;
    RETURN QUERY
    SELECT i.image_id, i.key, cl_store.public_path(i.path), best.score, cl_store.sigmoid(best.score),
           EXISTS (SELECT FROM cl_store.rejections r
                   WHERE (r.concept_id, r.image_id) = (wanted.concept_id, i.image_id))
    FROM unnest(ids, scores) best (image_id, score)
    JOIN cl_store.images i ON i.image_id = best.image_id
    ORDER BY best.score DESC, best.image_id LIMIT k;
END
$$;

COMMENT ON FUNCTION cl.top_images(text, integer, text) IS
'The `k` images that score highest for a concept or sub-concept, best first. Exact for any `k`; ties go by `image_id`, so paging is stable. `rejected` marks an image that a person said no to. To filter before the cut, query `concept_scores` or `item_scores` instead.';

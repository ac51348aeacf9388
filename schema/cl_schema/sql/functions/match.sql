CREATE OR REPLACE FUNCTION cl.match(
    all_of text[], none_of text[] DEFAULT '{}', k integer DEFAULT 20, collection text DEFAULT 'default')
RETURNS TABLE (image_id bigint, key text, path text, score real, probability real)
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path FROM CURRENT SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    in_collection integer := cl_store.collection_id(coalesce(collection, 'default'));
    subconcept text := (
        SELECT min(name) FROM unnest(all_of || none_of) name, cl_store.named_concept(name, in_collection) c
        WHERE c.detector IS NOT NULL);
    wanted integer[] := ARRAY(
        SELECT DISTINCT c.concept_id FROM unnest(all_of) name, cl_store.named_concept(name, in_collection) c);
    unwanted integer[] := ARRAY(
        SELECT c.concept_id FROM unnest(none_of) name, cl_store.named_concept(name, in_collection) c);
BEGIN
    IF subconcept IS NOT NULL THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('%L is a sub-concept, and only whole concepts have matches.', subconcept),
            HINT = 'Rank it with cl.top_images, or filter on cl.score.';
    END IF;
    RETURN QUERY
    SELECT i.image_id, i.key, cl_store.public_path(i.path), best.score, best.probability
    FROM (
        SELECT * FROM (
            SELECT m.image_id, min(m.score) AS score, cl_store.sigmoid(min(m.score)) AS probability
            FROM cl_store.matches m
            WHERE m.concept_id = ANY (wanted) AND m.collection_id = in_collection AND m.present
            GROUP BY m.image_id HAVING count(*) = cardinality(wanted)
            UNION ALL
            SELECT e.image_id, NULL, NULL FROM cl_store.embeddings e
            WHERE e.collection_id = in_collection AND cardinality(wanted) = 0
        ) found
        WHERE NOT EXISTS (SELECT FROM cl_store.matches m
                          WHERE m.image_id = found.image_id AND m.concept_id = ANY (unwanted)
                            AND m.collection_id = in_collection AND m.present)
        ORDER BY found.score DESC, found.image_id LIMIT k
    ) best
    JOIN cl_store.images i ON i.image_id = best.image_id
    ORDER BY best.score DESC, best.image_id;
END
$$;

COMMENT ON FUNCTION cl.match(text[], text[], integer, text) IS
'The images that match every concept in `all_of` and none in `none_of`, ordered by the score of their weakest `all_of` concept. A null `k` gives them all.';

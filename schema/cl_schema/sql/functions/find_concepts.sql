-- Trigram similarity, written out because pg_trgm cannot be counted on.
CREATE OR REPLACE FUNCTION cl.find_concepts(
    text text, k integer DEFAULT 10, collection text DEFAULT 'default')
RETURNS TABLE (concept text, similarity real, kind text, positives integer, concept_collection text)
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    in_collection integer := cl_store.collection_id(coalesce(collection, 'default'));
    wanted text := left(cl_store.known_name(text, in_collection), 200);
    patterns text[] := ARRAY(
        SELECT DISTINCT '%' || regexp_replace(substr(' ' || wanted || ' ', n, 3), '[%_\\]', '\\\&', 'g') || '%'
        FROM generate_series(1, length(wanted)) n);
BEGIN
    IF k = 1 AND EXISTS (SELECT FROM cl_store.concept_names n JOIN cl_store.concepts c USING (concept_id)
                         WHERE n.collection_id = in_collection AND n.name = wanted AND c.weights IS NOT NULL) THEN
        patterns := ARRAY[' ' || regexp_replace(wanted, '[%_\\]', '\\\&', 'g') || ' '];  -- No other name can win.
    END IF;
    RETURN QUERY
    SELECT c.name, found.similarity, c.kind, c.positives, c.concept_collection
    FROM (
        SELECT n.concept_id,
               max(2.0 * (SELECT count(*) FROM unnest(patterns) p WHERE ' ' || n.name || ' ' LIKE p)
                   / (cardinality(patterns) + CASE WHEN n.name = wanted THEN cardinality(patterns)
                                                   ELSE length(n.name) + 0.5 END))::real AS similarity
        FROM cl_store.applied_collections a
        JOIN cl_store.concept_names n ON n.collection_id = a.source_id
        WHERE a.collection_id = in_collection AND ' ' || n.name || ' ' LIKE ANY (patterns)
        GROUP BY n.concept_id
    ) found
    JOIN cl_store.answering_concepts c ON c.concept_id = found.concept_id AND c.collection_id = in_collection
    ORDER BY found.similarity DESC, c.positives DESC, c.concept_id LIMIT k;
END
$$;

COMMENT ON FUNCTION cl.find_concepts(text, integer, text) IS
'The concepts whose names are most like a text, allowing for typing mistakes. A `similarity` of 1 means that the concept answers to that very name.';

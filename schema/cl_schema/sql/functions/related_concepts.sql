-- In SQL, because PL/pgSQL does not allow `concept` to be both an argument and a result column.
CREATE OR REPLACE FUNCTION cl.related_concepts(
    concept text, k integer DEFAULT 10, collection text DEFAULT 'default')
RETURNS TABLE (concept text, similarity real, near_duplicate boolean)
LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT AS $$
    SELECT c.name, n.similarity, theirs.leader_id = own.leader_id
    FROM cl_store.named_concept($1, cl_store.collection_id(coalesce(collection, 'default'))) wanted
    JOIN cl_store.relations own ON own.concept_id = wanted.concept_id
    CROSS JOIN LATERAL unnest(own.neighbours, own.similarities) n (concept_id, similarity)
    JOIN cl_store.concepts c ON c.concept_id = n.concept_id
    JOIN cl_store.relations theirs ON theirs.concept_id = n.concept_id
    WHERE c.weights IS NOT NULL AND c.visual
    ORDER BY n.similarity DESC, c.concept_id LIMIT k
$$;

COMMENT ON FUNCTION cl.related_concepts(text, integer, text) IS
'The visual concepts, twenty at most, that respond to the same images as this one. `near_duplicate` marks those of its own group.';

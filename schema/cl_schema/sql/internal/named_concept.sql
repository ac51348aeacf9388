-- The concept that answers to a name in a collection, the collection's own before an applied one.
-- For a sub-concept's name, `detector` says which detector, and only that one is returned.
CREATE OR REPLACE FUNCTION cl_store.named_concept(
    wanted text, in_collection integer,
    OUT concept_id integer, OUT detector smallint, OUT weights halfvec[], OUT biases real[])
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    folded text := cl_store.known_name(wanted, in_collection);
    collection text;
BEGIN
    SELECT c.concept_id, n.detector, c.weights, c.biases INTO concept_id, detector, weights, biases
    FROM cl_store.answering_concepts c
    JOIN cl_store.concept_names n ON (n.collection_id, n.concept_id) = (c.source_id, c.concept_id)
    WHERE c.collection_id = in_collection AND n.name = folded
    ORDER BY c.source_id <> in_collection, c.source_id
    LIMIT 1;
    IF NOT FOUND THEN
        SELECT name INTO collection FROM cl_store.collections WHERE collection_id = in_collection;
        RAISE no_data_found USING
            MESSAGE = format('The collection %L has no concept named %L.', collection, wanted),
            HINT = coalesce(
                (SELECT 'Nearest names: ' || string_agg(f.concept, ', ') || '.'
                 FROM cl.find_concepts(wanted, 5, collection) f),
                'cl.concepts lists those that it has.');
    END IF;
    IF detector IS NOT NULL THEN
        weights := weights[detector + 1 : detector + 1];
        biases := biases[detector + 1 : detector + 1];
    END IF;
END
$$;

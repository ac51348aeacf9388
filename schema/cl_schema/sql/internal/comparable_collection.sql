-- The collection whose concepts are to score an image: its own, or the one named, provided that
-- their vectors lie in the same space.
CREATE OR REPLACE FUNCTION cl_store.comparable_collection(own_id integer, collection text)
RETURNS integer
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    other_id integer;
    own jsonb;
    other jsonb;
BEGIN
    IF collection IS NULL THEN
        RETURN own_id;
    END IF;
    other_id := cl_store.collection_id(collection);
    IF other_id <> own_id THEN
        SELECT encoder INTO own FROM cl_store.collections WHERE collection_id = own_id;
        SELECT encoder INTO other FROM cl_store.collections WHERE collection_id = other_id;
        IF own <> other THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('The concepts of %L need the encoder %s, but these images have %s.',
                                 collection, cl_store.encoder_title(other), cl_store.encoder_title(own)),
                HINT = 'Ingest both collections with the same --encoder.';
        ELSIF own ->> 'name' = 'unnamed' AND NOT EXISTS (
                SELECT FROM cl_store.applied_collections WHERE collection_id = own_id AND source_id = other_id) THEN
            RAISE invalid_parameter_value USING
                MESSAGE = format('Nothing says that these embeddings and those of %L come from one model.',
                                 collection),
                HINT = 'Apply that collection to this one, or ingest both with the same --encoder.';
        END IF;
    END IF;
    RETURN other_id;
END
$$;

-- A caller's vector, checked against the collection and scaled to unit length.
CREATE OR REPLACE FUNCTION cl_store.unit_query(query halfvec, in_collection integer) RETURNS halfvec
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    width integer := (SELECT encoder -> 'dimensions' FROM cl_store.collections WHERE collection_id = in_collection);
BEGIN
    IF query IS NULL OR l2_norm(query) = 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'The embedding is null or all zeros.';
    ELSIF vector_dims(query) <> width THEN
        RAISE invalid_parameter_value USING MESSAGE = format(
            'The embedding has %s dimensions, but the collection has %s.', vector_dims(query), width);
    END IF;
    RETURN l2_normalize(query);
END
$$;

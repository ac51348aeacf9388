CREATE OR REPLACE FUNCTION cl_store.collection_id(collection text) RETURNS integer
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    found_id integer := (SELECT c.collection_id FROM cl_store.collections c WHERE c.name = collection);
BEGIN
    IF found_id IS NULL THEN
        RAISE no_data_found USING
            MESSAGE = format('There is no collection named %L.', collection),
            HINT = coalesce(
                (SELECT 'The collections are: ' || string_agg(c.name, ', ' ORDER BY c.name) || '.'
                 FROM (SELECT name FROM cl_store.collections ORDER BY name LIMIT 20) c),
                'Make one with `conceptlearner learn SOURCE`.');
    END IF;
    RETURN found_id;
END
$$;

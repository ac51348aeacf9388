CREATE OR REPLACE FUNCTION cl_store.embedded_image(
    wanted_id bigint, OUT collection_id integer, OUT embedding halfvec)
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    SELECT e.collection_id, e.embedding INTO collection_id, embedding
    FROM cl_store.embeddings e WHERE e.image_id = wanted_id;
    IF NOT FOUND AND wanted_id IS NOT NULL THEN
        RAISE no_data_found USING MESSAGE = coalesce(
            (SELECT format('Image %s has no embedding: it is %s.', i.image_id,
                           i.status || coalesce(' (' || i.error || ')', ''))
             FROM cl_store.images i WHERE i.image_id = wanted_id),
            format('There is no image %s. A key''s image_id is in cl.images.', wanted_id));
    END IF;
END
$$;

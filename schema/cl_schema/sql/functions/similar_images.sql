-- In SQL, because PL/pgSQL does not allow `image_id` to be both an argument and a result column.
CREATE OR REPLACE FUNCTION cl.similar_images(
    image_id bigint, k integer DEFAULT 10, learned boolean DEFAULT false)
RETURNS TABLE (image_id bigint, key text, path text, similarity real)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
    SELECT i.image_id, i.key, cl_store.public_path(i.path), n.similarity
    FROM cl_store.embedded_image($1) query,
         LATERAL (SELECT * FROM cl_store.nearest(query.embedding, k, query.collection_id, $1, false)
                  WHERE learned IS NOT TRUE
                  UNION ALL
                  SELECT * FROM cl_store.nearest_learned($1, k) WHERE learned) n
    JOIN cl_store.images i ON i.image_id = n.image_id
    ORDER BY n.similarity DESC, n.image_id
$$;

COMMENT ON FUNCTION cl.similar_images(bigint, integer, boolean) IS
'The `k` images of the same collection that look most like this one, by cosine, never the image itself. Approximate (HNSW) in a large collection, but always `k` rows where `k` exist. With `learned => true`, images that people put together in past sessions are closer, once `feedback consolidate` has run.';

CREATE OR REPLACE FUNCTION cl.similar_images(
    embedding halfvec, k integer DEFAULT 10, collection text DEFAULT 'default', exact boolean DEFAULT false)
RETURNS TABLE (image_id bigint, key text, path text, similarity real)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    in_collection integer := cl_store.collection_id(coalesce(collection, 'default'));
BEGIN
    RETURN QUERY
    SELECT i.image_id, i.key, cl_store.public_path(i.path), n.similarity
    FROM cl_store.nearest(cl_store.unit_query(embedding, in_collection), k, in_collection, NULL, exact) n
    JOIN cl_store.images i ON i.image_id = n.image_id
    ORDER BY n.similarity DESC, n.image_id;
END
$$;

COMMENT ON FUNCTION cl.similar_images(halfvec, integer, text, boolean) IS
'The `k` images nearest to a vector made by the collection''s encoder. Pass `exact => true` for a vector that is not an image''s, such as a text''s: the index misses more of those.';

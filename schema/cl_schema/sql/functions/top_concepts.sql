CREATE OR REPLACE FUNCTION cl.top_concepts(
    image_id bigint, k integer DEFAULT 10, collection text DEFAULT NULL)
RETURNS TABLE (concept text, score real, probability real)
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    image record := cl_store.embedded_image(image_id);
BEGIN
    RETURN QUERY SELECT * FROM cl_store.recognized(
        image.embedding, k, cl_store.comparable_collection(image.collection_id, collection));
END
$$;

COMMENT ON FUNCTION cl.top_concepts(bigint, integer, text) IS
'The `k` concepts most likely present in an image. Concepts that are not visual, and those of the category `name`, are left out, unless there are no others, and a group of near-duplicate concepts is named once.';

CREATE OR REPLACE FUNCTION cl.top_concepts(
    embedding halfvec, k integer DEFAULT 10, collection text DEFAULT 'default')
RETURNS TABLE (concept text, score real, probability real)
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    in_collection integer := cl_store.collection_id(coalesce(collection, 'default'));
BEGIN
    RETURN QUERY SELECT * FROM cl_store.recognized(
        cl_store.unit_query(embedding, in_collection), k, in_collection);
END
$$;

COMMENT ON FUNCTION cl.top_concepts(halfvec, integer, text) IS
'The same for a vector made by the collection''s encoder.';

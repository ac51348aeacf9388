CREATE OR REPLACE FUNCTION cl.score(image_id bigint, concept text, collection text DEFAULT NULL)
RETURNS real
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    image record;
    wanted record;
BEGIN
    SELECT e.collection_id, e.embedding INTO image
    FROM cl_store.embeddings e WHERE e.image_id = score.image_id;
    IF NOT FOUND OR concept IS NULL THEN
        RETURN NULL;
    END IF;
    wanted := cl_store.named_concept(
        concept, cl_store.comparable_collection(image.collection_id, collection));
    RETURN cl_store.response(image.embedding, wanted.weights, wanted.biases);
END
$$;

COMMENT ON FUNCTION cl.score(bigint, text, text) IS
'One image''s score for a concept or sub-concept; null for an image without an embedding. For many thousands of rows, joining `concept_scores` is faster.';

CREATE OR REPLACE FUNCTION cl.probability(image_id bigint, concept text, collection text DEFAULT NULL)
RETURNS real
LANGUAGE sql STABLE PARALLEL SAFE
RETURN cl_store.sigmoid(cl.score(image_id, concept, collection));

COMMENT ON FUNCTION cl.probability(bigint, text, text) IS
'The chance that a concept is present in an image: `score` as a probability.';

-- An anti-join, so that only the items that a query's other filters and joins leave are scored.
-- GROUP BY would score every image first. `= ANY` can use the index but not a hash join, which
-- would copy every embedding.
CREATE OR REPLACE VIEW cl.item_scores AS
SELECT e.image_id, k.collection, e.key, k.concept, k.concept_collection,
       cl_store.response(e.embedding, k.weights, k.biases) AS score,
       cl_store.sigmoid(cl_store.response(e.embedding, k.weights, k.biases)) AS probability,
       (k.concept_id, e.image_id) IN (TABLE cl_store.rejections) AS rejected,
       (e.collection_id, e.key) IN (TABLE cl_store.missing_items) AS missing
FROM cl_store.scorers k
JOIN cl_store.embeddings e USING (collection_id)
WHERE NOT EXISTS (
    SELECT FROM cl_store.embeddings better
    WHERE better.collection_id = ANY (ARRAY[e.collection_id]) AND better.key = ANY (ARRAY[e.key])
      AND better.image_id <> e.image_id
      AND (cl_store.response(better.embedding, k.weights, k.biases), e.image_id)
        > (cl_store.response(e.embedding, k.weights, k.biases), better.image_id));

COMMENT ON VIEW cl.item_scores IS
'`concept_scores` with one row per key and concept: its best image''s. Join business data here, so that a product with five photos counts once.';

CREATE OR REPLACE VIEW cl.concept_scores AS
SELECT e.image_id, k.collection, e.key, k.concept, k.concept_collection,
       cl_store.response(e.embedding, k.weights, k.biases) AS score,
       cl_store.sigmoid(cl_store.response(e.embedding, k.weights, k.biases)) AS probability,
       (k.concept_id, e.image_id) IN (TABLE cl_store.rejections) AS rejected,
       (e.collection_id, e.key) IN (TABLE cl_store.missing_items) AS missing
FROM cl_store.scorers k
JOIN cl_store.embeddings e USING (collection_id);

COMMENT ON VIEW cl.concept_scores IS
'Every embedded image with every concept, computed on demand, so averages are unbiased. Filter on `concept` or `key`. `score` is the log-odds of `probability`, the chance that the concept is present. `rejected` marks a pair that a person said no to, and `missing` an item whose images are all missing.';

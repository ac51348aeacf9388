CREATE OR REPLACE VIEW cl.concept_scores AS
SELECT e.image_id, k.collection, e.key, k.concept, k.concept_collection,
       cl_store.response(e.embedding, k.weights, k.biases) AS score,
       cl_store.sigmoid(cl_store.response(e.embedding, k.weights, k.biases)) AS probability
FROM cl_store.scorers k
JOIN cl_store.embeddings e USING (collection_id);

COMMENT ON VIEW cl.concept_scores IS
'Every embedded image with every concept, computed on demand, so averages are unbiased. Filter on `concept` or `key`. `score` is the log-odds of `probability`, the chance that the concept is present.';

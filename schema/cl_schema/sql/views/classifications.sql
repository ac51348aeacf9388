CREATE OR REPLACE VIEW cl.classifications AS
SELECT DISTINCT ON (e.image_id, c.name, e.key, k.recipe ->> 'selection')
       e.image_id, c.name AS collection, e.key, k.recipe ->> 'selection' AS selection,
       k.name AS concept, s.score, cl_store.sigmoid(s.score) AS probability
FROM cl_store.concepts k
JOIN cl_store.collections c USING (collection_id)
JOIN cl_store.embeddings e USING (collection_id)
LEFT JOIN cl_store.judgements j ON j.concept_id = k.concept_id AND j.image_id = e.image_id,
LATERAL (SELECT cl_store.response(e.embedding, k.weights, k.biases)) s (score)
WHERE k.kind = 'selected' AND k.weights IS NOT NULL
ORDER BY e.image_id, c.name, e.key, k.recipe ->> 'selection',
         CASE j.present WHEN true THEN 0 WHEN false THEN 2 ELSE 1 END, s.score DESC, k.concept_id;

COMMENT ON VIEW cl.classifications IS
'Each image under the one class of a `selection` that scores highest, computed on demand. A class that a person gave the image comes first.';

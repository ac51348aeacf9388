-- An item stands here as its first image, and its best image is sought only for the items that
-- a query's other filters and joins leave. GROUP BY would score every image first.
CREATE OR REPLACE VIEW cl.item_scores AS
SELECT best.image_id, k.collection, item.key, k.concept, k.concept_collection, best.score,
       cl_store.sigmoid(best.score) AS probability
FROM cl_store.scorers k
JOIN cl_store.images item USING (collection_id),
LATERAL (SELECT max(scored.score) AS score,
                -(max(ARRAY[scored.score::double precision, -scored.image_id]))[2]::bigint AS image_id
         FROM (SELECT e.image_id, cl_store.response(e.embedding, k.weights, k.biases) AS score
               FROM cl_store.embeddings e
               WHERE e.collection_id = k.collection_id AND e.key = item.key) scored) best
WHERE best.score IS NOT NULL
  AND NOT EXISTS (SELECT FROM cl_store.images earlier
                  WHERE earlier.collection_id = item.collection_id AND earlier.key = item.key
                    AND earlier.image_id < item.image_id);

COMMENT ON VIEW cl.item_scores IS
'`concept_scores` with one row per key and concept: its best image''s. Join business data here, so that a product with five photos counts once.';

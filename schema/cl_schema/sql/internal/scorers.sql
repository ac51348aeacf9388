-- Every concept that answers for a collection. The fence reads each concept's weights into memory
-- once; without it, weights too large for their page would be fetched again for every image.
CREATE OR REPLACE VIEW cl_store.scorers AS
SELECT a.collection_id, c.name AS collection, k.name AS concept, s.name AS concept_collection,
       loaded.weights, loaded.biases
FROM cl_store.answers a
JOIN cl_store.collections c ON c.collection_id = a.collection_id
JOIN cl_store.collections s ON s.collection_id = a.source_id
JOIN cl_store.concepts k ON k.collection_id = a.source_id,
LATERAL (SELECT k.weights[:], k.biases[:] OFFSET 0) loaded
WHERE k.weights IS NOT NULL;

-- Every concept that answers for a collection. trim_array trims nothing: it reads the weights into
-- memory once, where weights too large for their page would be fetched again for every image.
-- A lateral subquery would do that too, but would rule out parallel plans.
CREATE OR REPLACE VIEW cl_store.scorers AS
SELECT a.collection_id, a.collection, k.name AS concept, a.source AS concept_collection,
       loaded.weights, k.biases
FROM cl_store.answers a
JOIN cl_store.concepts k ON k.collection_id = a.source_id,
trim_array(k.weights, 0) loaded (weights)
WHERE k.weights IS NOT NULL;

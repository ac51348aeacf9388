-- Every concept that answers for a collection. trim_array trims nothing: it reads the weights into
-- memory once, where weights too large for their page would be fetched again for every image.
-- A lateral subquery would do that too, but would rule out parallel plans.
CREATE OR REPLACE VIEW cl_store.scorers AS
SELECT k.collection_id, k.collection, k.name AS concept, k.concept_collection, loaded.weights,
       k.biases, k.concept_id
FROM cl_store.answering_concepts k, trim_array(k.weights, 0) loaded (weights);

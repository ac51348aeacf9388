-- The rows of `concept_matches`, with whether each is its item's best.
CREATE OR REPLACE VIEW cl_store.present_matches AS
SELECT m.image_id, k.collection, i.key, k.name AS concept, k.concept_collection, m.score, m.leads,
       (i.collection_id, i.key) IN (TABLE cl_store.missing_items) AS missing
FROM cl_store.matches m
JOIN cl_store.images i ON i.image_id = m.image_id AND i.collection_id = m.collection_id
JOIN cl_store.answering_concepts k ON k.concept_id = m.concept_id AND k.collection_id = m.collection_id
WHERE m.present;

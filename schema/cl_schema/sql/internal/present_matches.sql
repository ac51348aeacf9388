-- The rows of `concept_matches`, with whether each is its item's best.
CREATE OR REPLACE VIEW cl_store.present_matches AS
SELECT m.image_id, a.collection, i.key, k.name AS concept, a.source AS concept_collection,
       m.score, m.leads
FROM cl_store.matches m
JOIN cl_store.images i ON i.image_id = m.image_id AND i.collection_id = m.collection_id
JOIN cl_store.concepts k ON k.concept_id = m.concept_id
JOIN cl_store.answers a ON a.collection_id = m.collection_id AND a.source_id = k.collection_id
WHERE m.present;

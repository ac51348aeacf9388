CREATE OR REPLACE VIEW cl.concept_matches AS
SELECT m.image_id, a.collection, i.key, k.name AS concept, a.source AS concept_collection,
       m.score, cl_store.sigmoid(m.score) AS probability
FROM cl_store.matches m
JOIN cl_store.images i ON i.image_id = m.image_id AND i.collection_id = m.collection_id
JOIN cl_store.concepts k ON k.concept_id = m.concept_id
JOIN cl_store.answers a ON a.collection_id = m.collection_id AND a.source_id = k.collection_id
WHERE m.present;

COMMENT ON VIEW cl.concept_matches IS
'The pairs where the concept is judged present, stored and indexed: the score reaches the concept''s threshold, or a person said so. A person''s "no" removes the pair.';

CREATE OR REPLACE VIEW cl.concept_matches AS
SELECT image_id, collection, key, concept, concept_collection, score,
       cl_store.sigmoid(score) AS probability, missing
FROM cl_store.present_matches;

COMMENT ON VIEW cl.concept_matches IS
'The pairs where the concept is judged present, stored and indexed: the score reaches the concept''s threshold, or a person said so. A person''s "no" removes the pair. `missing` marks an item whose images are all missing.';

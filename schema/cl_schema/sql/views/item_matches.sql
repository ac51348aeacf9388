CREATE OR REPLACE VIEW cl.item_matches AS
SELECT DISTINCT ON (concept, concept_collection, collection, key)
       image_id, collection, key, concept, concept_collection, score, probability
FROM cl.concept_matches
ORDER BY concept, concept_collection, collection, key, score DESC, image_id;

COMMENT ON VIEW cl.item_matches IS
'`concept_matches` with one row per key and concept: its best image''s.';

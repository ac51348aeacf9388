-- The key comes first because it settles nearly every comparison of the sort.
CREATE OR REPLACE VIEW cl.item_matches AS
SELECT DISTINCT ON (key, concept, concept_collection, collection)
       image_id, collection, key, concept, concept_collection, score, probability
FROM cl.concept_matches
ORDER BY key, concept, concept_collection, collection, score DESC, image_id;

COMMENT ON VIEW cl.item_matches IS
'`concept_matches` with one row per key and concept: its best image''s.';

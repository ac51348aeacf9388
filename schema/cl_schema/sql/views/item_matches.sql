CREATE OR REPLACE VIEW cl.item_matches AS
SELECT image_id, collection, key, concept, concept_collection, score,
       cl_store.sigmoid(score) AS probability, missing
FROM cl_store.present_matches
WHERE leads;

COMMENT ON VIEW cl.item_matches IS
'`concept_matches` with one row per key and concept: its best image''s.';

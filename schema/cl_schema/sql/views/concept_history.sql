CREATE OR REPLACE VIEW cl.concept_history AS
SELECT h.change_id, h.concept_id, c.name AS collection, coalesce(k.name, h.name) AS concept, h.change,
       h.matches, h.gained, h.lost, h.changed_at
FROM cl_store.concept_changes h
JOIN cl_store.collections c USING (collection_id)
LEFT JOIN cl_store.concepts k USING (concept_id);

COMMENT ON VIEW cl.concept_history IS
'What each training changed. `change` is `new`, `gone`, or `moved` for a concept that was learnt again and matches other images than before. It `gained` and `lost` so many images, which left it `matches`.';

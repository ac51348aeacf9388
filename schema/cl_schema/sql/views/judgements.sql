CREATE OR REPLACE VIEW cl.judgements AS
SELECT j.image_id, c.name AS collection, i.key, k.name AS concept, j.present, j.judged_at
FROM cl_store.judgements j
JOIN cl_store.images i USING (image_id)
JOIN cl_store.collections c ON c.collection_id = i.collection_id
JOIN cl_store.concepts k USING (concept_id);

COMMENT ON VIEW cl.judgements IS
'What people said of an image and a concept, in teaching or in reviewing labels. It decides that match, and outranks labels in training.';

CREATE OR REPLACE VIEW cl.judgements AS
SELECT j.image_id, c.name AS collection, i.key, k.name AS concept, j.present, j.judged_at, j.author,
       source.name AS concept_collection
FROM cl_store.judgements j
JOIN cl_store.images i USING (image_id)
JOIN cl_store.collections c ON c.collection_id = i.collection_id
JOIN cl_store.concepts k USING (concept_id)
JOIN cl_store.collections source ON source.collection_id = k.collection_id;

COMMENT ON VIEW cl.judgements IS
'What people''s answers mean for today''s images and concepts. It decides that match, and outranks labels in training. An answer holds for every image that shows the picture. After a merge, a yes to a part is a yes to the whole, and a no to a part is not listed.';

CREATE OR REPLACE VIEW cl.judgement_history AS
SELECT h.judgement_id, c.name AS collection, h.key, h.concept, source.name AS concept_collection,
       h.labels, h.present, h.author, h.judged_at,
       (SELECT min(image_id) FROM cl_store.picture_images WHERE picture_id = h.picture_id) AS image_id,
       h.session_id, h.takes_back
FROM cl_store.judgement_history h
JOIN cl_store.pictures p USING (picture_id)
JOIN cl_store.collections c ON c.collection_id = p.collection_id
JOIN cl_store.collections source ON source.collection_id = h.concept_collection_id;

COMMENT ON VIEW cl.judgement_history IS
'Every answer as it was given, never rewritten. `key` and `concept` are the names of that time, and `labels` are those that the concept stood for. A null `present` takes back the one answer whose id is in `takes_back`, or else all that was said before. `image_id` is an image that shows the picture now, or null while none does.';

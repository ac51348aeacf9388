CREATE OR REPLACE VIEW cl.feedback_labels AS
SELECT a.session_id, a.image_id, c.name AS collection, i.key, a.round, a.relevant, a.judged_at
FROM cl_store.session_answers a
JOIN cl_store.images i USING (image_id)
JOIN cl_store.collections c USING (collection_id);

COMMENT ON VIEW cl.feedback_labels IS
'What a person said of each image in each teaching session. `relevant` is null for a skipped image, and `round` is 0 for the examples that the session started from.';

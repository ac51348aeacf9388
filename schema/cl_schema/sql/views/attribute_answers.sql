CREATE OR REPLACE VIEW cl.attribute_answers AS
SELECT p.answer_id, c.name AS collection, p.key, p.attribute, p.value, p.author, p.answered_at
FROM cl_store.attribute_answers p
JOIN cl_store.collections c USING (collection_id);

COMMENT ON VIEW cl.attribute_answers IS
'Every answer that a person gave on an item''s attribute. The one with the highest `answer_id` counts. A null `value` withdraws the earlier ones.';

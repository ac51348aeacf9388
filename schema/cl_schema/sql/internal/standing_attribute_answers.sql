-- The last answer on each item and attribute. Its value is null if it withdraws the earlier ones.
CREATE OR REPLACE VIEW cl_store.standing_attribute_answers AS
SELECT DISTINCT ON (collection_id, attribute, key) collection_id, attribute, key, value
FROM cl_store.attribute_answers
ORDER BY collection_id, attribute, key, answer_id DESC;

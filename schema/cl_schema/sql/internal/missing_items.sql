-- The items whose images are all missing.
CREATE OR REPLACE VIEW cl_store.missing_items AS
SELECT collection_id, key FROM cl_store.images i
WHERE missing AND NOT EXISTS (SELECT FROM cl_store.images other
                              WHERE (other.collection_id, other.key) = (i.collection_id, i.key)
                                AND NOT other.missing);

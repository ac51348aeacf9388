CREATE OR REPLACE VIEW cl.duplicates AS
SELECT d.group_id, d.image_id, c.name AS collection, i.key, cl_store.public_path(i.path) AS path
FROM cl_store.duplicates d
JOIN cl_store.images i USING (image_id)
JOIN cl_store.collections c ON c.collection_id = d.collection_id
WHERE EXISTS (SELECT FROM cl_store.duplicates other
              WHERE other.group_id = d.group_id AND other.image_id <> d.image_id);

COMMENT ON VIEW cl.duplicates IS
'The images that are equal or nearly equal to another, as of the last `train`. Those of one group share a `group_id`.';

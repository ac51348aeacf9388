CREATE OR REPLACE VIEW cl.images AS
SELECT i.image_id, c.name AS collection, i.key,
       cl_store.public_path(i.path) AS path,
       i.caption, i.attributes, i.width, i.height, i.taken_at, i.status, i.error, i.missing
FROM cl_store.images i
JOIN cl_store.collections c USING (collection_id);

COMMENT ON VIEW cl.images IS
'One row per image: a key and a file. `status` is `pending`, `ready` or `failed`, with the reason in `error`. `attributes` holds the manifest''s other columns. `missing` marks an image that the last ingest of its source did not find.';

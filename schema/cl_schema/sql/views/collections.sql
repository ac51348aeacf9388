CREATE OR REPLACE VIEW cl.collections AS
SELECT c.name AS collection,
       c.encoder ->> 'name' AS encoder,
       (c.encoder -> 'dimensions')::integer AS dimensions,
       c.images,
       c.images - unready.pending - unready.failed AS ready,
       unready.pending,
       unready.failed,
       (SELECT count(*)::integer FROM cl_store.images i
        WHERE i.collection_id = c.collection_id AND i.missing) AS missing,
       (SELECT count(*)::integer FROM cl_store.answering_concepts k
        WHERE k.collection_id = c.collection_id) AS concepts,
       c.created_at
FROM cl_store.collections c,
LATERAL (SELECT (count(*) FILTER (WHERE i.status = 'pending'))::integer AS pending,
                (count(*) FILTER (WHERE i.status = 'failed'))::integer AS failed
         FROM cl_store.images i
         WHERE i.collection_id = c.collection_id AND i.status <> 'ready') unready;

COMMENT ON VIEW cl.collections IS
'One row per collection: its encoder, how many of its images are in each state, and how many concepts answer for it.';

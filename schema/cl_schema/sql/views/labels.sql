CREATE OR REPLACE VIEW cl.labels AS
SELECT i.image_id, c.name AS collection, i.key, curated.label, curated.kind
FROM cl_store.images i
JOIN cl_store.collections c USING (collection_id),
LATERAL (
    SELECT DISTINCT coalesce(r.target, given.label) AS label, given.kind
    FROM (SELECT unnest(i.tags), 'tag'
          UNION ALL SELECT unnest(i.words), 'word'
          UNION ALL SELECT unnest(i.phrases), 'phrase') given (label, kind)
    LEFT JOIN cl_store.label_rules r ON r.collection_id = i.collection_id AND r.label = given.label
    WHERE r.label IS NULL OR r.target IS NOT NULL
) curated;

COMMENT ON VIEW cl.labels IS
'The labels that images came with, in lower case, after renames and merges and without hidden ones. `kind` is `tag`, or `word` or `phrase` for those taken from a caption.';

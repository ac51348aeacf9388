CREATE OR REPLACE VIEW cl.embeddings AS
SELECT e.image_id, c.name AS collection, e.key, e.embedding
FROM cl_store.embeddings e
JOIN cl_store.collections c USING (collection_id);

COMMENT ON VIEW cl.embeddings IS 'Each embedded image''s vector: a `halfvec` of unit length.';

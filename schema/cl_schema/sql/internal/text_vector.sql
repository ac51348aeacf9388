-- A prompt's stored vector under a collection's encoder, or null.
CREATE OR REPLACE FUNCTION cl_store.text_vector(prompt text, in_collection integer) RETURNS halfvec
LANGUAGE sql STABLE PARALLEL SAFE
RETURN (SELECT v.vector FROM cl_store.collections c
        JOIN cl_store.text_vectors v ON v.encoder = (c.encoder ->> 'name') || '@' || (c.encoder ->> 'revision')
        WHERE c.collection_id = in_collection
          AND v.text_digest = encode(substr(sha256(convert_to(prompt, 'UTF8')), 1, 16), 'hex')::uuid);

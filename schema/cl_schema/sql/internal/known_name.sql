-- A name as a collection's concepts have it: folded, and with the hyphens, spaces, underscores, dots
-- and apostrophes of a known name if only those differ. Between digits they matter.
CREATE OR REPLACE FUNCTION cl_store.known_name(wanted text, in_collection integer) RETURNS text
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    folded text := cl_store.fold(wanted);
    marks text := ' -_.''';
    letters text := translate(folded, marks, '');
BEGIN
    RETURN coalesce(
        (SELECT folded FROM cl_store.answering_concepts c
         JOIN cl_store.concept_names n ON (n.collection_id, n.concept_id) = (c.source_id, c.concept_id)
         WHERE c.collection_id = in_collection AND n.name = folded LIMIT 1),
        (SELECT min(n.name) FROM cl_store.answering_concepts c
         JOIN cl_store.concept_names n ON (n.collection_id, n.concept_id) = (c.source_id, c.concept_id)
         WHERE c.collection_id = in_collection AND starts_with(n.name, left(letters, 1))
           AND translate(n.name, marks, '') = letters AND letters <> ''
           AND n.name || '|' || folded !~ '\d[ _.-]+\d'),
        folded);
END
$$;

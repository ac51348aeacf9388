-- The visual concepts that a unit vector scores highest, with one name for each group of
-- near-duplicate concepts. Brands and places are left out: they only look like their images.
CREATE OR REPLACE FUNCTION cl_store.recognized(query halfvec, k integer, in_collection integer)
RETURNS TABLE (concept text, score real, probability real)
LANGUAGE plpgsql STABLE PARALLEL SAFE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    -- A handful of images proves no concept visual, and a ranking still beats no answer.
    unproven boolean := NOT EXISTS (
        SELECT FROM cl_store.answering_concepts WHERE collection_id = in_collection AND visual);
    only_names boolean := NOT EXISTS (
        SELECT FROM cl_store.answering_concepts
        WHERE collection_id = in_collection AND (visual OR unproven) AND category <> 'name');
    said integer[] := '{}';
    found_id integer;
    leader integer;
BEGIN
    IF k < 0 THEN
        RAISE invalid_row_count_in_limit_clause USING MESSAGE = 'k must not be negative.';
    END IF;
    FOR found_id, concept, score IN
        SELECT c.concept_id, c.name, cl_store.response(query, c.weights, c.biases)
        FROM cl_store.answering_concepts c
        WHERE c.collection_id = in_collection AND (c.visual OR unproven)
          AND (c.category <> 'name' OR only_names)
        ORDER BY 3 DESC, 1
    LOOP
        EXIT WHEN cardinality(said) >= k OR score IS NULL;
        leader := coalesce((SELECT leader_id FROM cl_store.relations WHERE concept_id = found_id), found_id);
        CONTINUE WHEN leader = ANY (said);
        said := said || leader;
        probability := cl_store.sigmoid(score);
        RETURN NEXT;
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION cl.search(text text, k integer DEFAULT 20, collection text DEFAULT 'default')
RETURNS TABLE (image_id bigint, key text, path text, score real)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT SET extra_float_digits = 1 AS $$
DECLARE
    in_collection integer := cl_store.collection_id(coalesce(collection, 'default'));
    -- Text encoders are trained so that a cosine times about this much is a log-odds.
    text_scale constant integer := 100;
    -- For fewer images or more rows, a scan is about as fast as the index, and exact.
    approximate boolean := k BETWEEN 1 AND 125
        AND (SELECT images >= 200000 FROM cl_store.collections WHERE collection_id = in_collection);
    unknown text;
    by_concepts text;
    required integer[];
    direction halfvec;
    wants_text boolean;
    formula text;
    proven boolean;
    ids bigint[];
    scores real[];
BEGIN
    WITH terms AS MATERIALIZED (
        SELECT t.*, coalesce(
                   cl_store.text_vector(t.prompt, in_collection),
                   CASE WHEN t.concept IS NULL THEN cl_store.text_vector(cl_store.prompt(t.words), in_collection) END
               ) AS vector
        FROM cl_store.search_terms(text, in_collection) t),
    clauses AS (
        SELECT t.clause, CASE WHEN count(*) = 1 AND NOT t.negated THEN min(c.concept_id) END AS required,
               format('cl_store.log_probability(%sgreatest(%s))', CASE WHEN t.negated THEN '-' END, string_agg(
                   format('cl_store.response(embedding, %L, %L)', c.weights, c.biases), ', ')) AS formula
        FROM (SELECT * FROM terms WHERE vector IS NULL AND concept IS NOT NULL OFFSET 0) t,
             cl_store.named_concept(t.concept, in_collection) c
        -- Where one alternative is left to the text side, the others are not required.
        WHERE t.clause NOT IN (SELECT clause FROM terms WHERE vector IS NOT NULL)
        GROUP BY t.clause, t.negated)
    SELECT (SELECT string_agg(format('%L', words), ', ') FROM terms WHERE vector IS NULL AND concept IS NULL),
           (SELECT string_agg(c.formula, ' + ' ORDER BY c.clause) FROM clauses c),
           ARRAY(SELECT c.required FROM clauses c WHERE c.required IS NOT NULL),
           sum(vector * array_fill(CASE WHEN negated THEN -0.5 ELSE 1 END, ARRAY[vector_dims(vector)])::halfvec),
           bool_or(NOT negated)
    INTO unknown, by_concepts, required, direction, wants_text
    FROM (SELECT DISTINCT vector, negated FROM terms WHERE vector IS NOT NULL) texts;

    IF unknown IS NOT NULL THEN
        RAISE no_data_found USING
            MESSAGE = (SELECT CASE WHEN encoder @> '{"has_text": true}'
                           THEN format('No concept is named %s, and no text vector is stored for this search. '
                                       'Running it once with `conceptlearner search` stores one.', unknown)
                           ELSE format('The encoder %s has no text side, and no concept is named like %s.',
                                       encoder ->> 'name', unknown) END
                       FROM cl_store.collections WHERE collection_id = in_collection),
            HINT = coalesce((SELECT 'Nearest names: ' || string_agg(f.concept, ', ') || '.'
                             FROM cl.find_concepts(replace(unknown, '''', ''), 5, collection) f),
                            'cl.concepts lists those that there are.');
    END IF;

    formula := CASE WHEN direction IS NULL THEN by_concepts ELSE format(
        '(%s) / %s.0 - (embedding <#> %L)', coalesce(by_concepts, '0'), text_scale, direction) END;
    IF direction IS NULL AND required <> '{}' AND k > 0 THEN
        SELECT * INTO ids, proven FROM cl_store.best_among_matches(formula, required, k, in_collection);
        IF NOT proven THEN
            ids := CASE WHEN approximate THEN cl_store.best_through_index(formula, (
                SELECT l2_normalize(sum(l2_normalize(c.weights[1]))) FROM cl_store.concepts c
                WHERE c.concept_id = ANY (required)), ids[:10000], k, in_collection) END;
        END IF;
    ELSIF wants_text AND approximate THEN
        ids := cl_store.best_through_index(formula, direction, ARRAY(
            SELECT best.image_id FROM unnest(required) r, LATERAL (
                SELECT m.image_id FROM cl_store.matches m WHERE m.concept_id = r AND m.collection_id = in_collection
                ORDER BY m.score DESC LIMIT 3000) best), k, in_collection);
    END IF;
    IF ids IS NULL THEN
        EXECUTE format('SELECT array_agg(image_id), array_agg(score) FROM (
                            SELECT image_id, (%s)::real AS score FROM cl_store.embeddings WHERE collection_id = $1
                            ORDER BY 2 DESC, 1 LIMIT $2) best', formula)
        INTO ids, scores USING in_collection, k;
    ELSE
        SELECT array_agg(best.image_id), array_agg(best.score) INTO ids, scores
        FROM (SELECT * FROM cl_store.scored(formula, ids) s ORDER BY s.score DESC, s.image_id LIMIT k) best;
    END IF;
    RETURN QUERY
    SELECT i.image_id, i.key, cl_store.public_path(i.path), best.score
    FROM unnest(ids, scores) best (image_id, score) JOIN cl_store.images i ON i.image_id = best.image_id
    ORDER BY best.score DESC, best.image_id;
END
$$;

COMMENT ON FUNCTION cl.search(text, integer, text) IS
'The `k` images that best fit a text, such as `red checked shirt without logo`, with no model at query time. It adds up the log-probabilities of the concepts that the words name, and understands `not`, `without` and `or`. Sentences and other words use a stored text vector; a word that has neither raises an error that names it. [Analysis](analysis.md#search) has the rules.';

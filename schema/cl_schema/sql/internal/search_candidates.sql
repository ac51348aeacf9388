-- Ways for `cl.search` to score only some of the images. `formula` is its score, as SQL on `embedding`.

CREATE OR REPLACE FUNCTION cl_store.log_probability(score float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN -ln(1 + exp(-greatest(least(score, 700), -700)));

CREATE OR REPLACE FUNCTION cl_store.scored(formula text, ids bigint[])
RETURNS TABLE (image_id bigint, score real)
LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
BEGIN
    RETURN QUERY EXECUTE format(
        'SELECT image_id, (%s)::real FROM cl_store.embeddings WHERE image_id = ANY ($1)', formula) USING ids;
END
$$;

-- The most promising images, where the score is at most the sum of these concepts' log-probabilities,
-- and whether they are sure to include the k best. This is Fagin's threshold algorithm: read each
-- concept's best matches, and take an image that is not among them to score as the last does.
CREATE OR REPLACE FUNCTION cl_store.best_among_matches(
    formula text, concept_ids integer[], k integer, in_collection integer, OUT ids bigint[], OUT proven boolean)
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    -- Stored scores were summed in another order.
    slack constant real := 0.001;
    images float8 := (SELECT c.images + 1 FROM cl_store.collections c WHERE c.collection_id = in_collection);
    -- Lists of independent concepts have 2k images in common at this depth.
    depth bigint := 100 + images * least(2.0 * k / images, 1) ^ (1.0 / cardinality(concept_ids));
    exhausted boolean;
    unread float8;  -- The most that an image in no list can score.
    bounds float8[];
    reached real;
BEGIN
    LOOP
        WITH lists AS MATERIALIZED (
            SELECT f.concept_id, top.*, cl_store.log_probability(
                       CASE WHEN cardinality(top.ids) = depth THEN top.scores[depth] ELSE f.floor END + slack) AS last
            FROM cl_store.floors f, LATERAL (
                SELECT array_agg(image_id) AS ids, array_agg(score) AS scores FROM (
                    SELECT m.image_id, m.score FROM cl_store.matches m
                    WHERE m.concept_id = f.concept_id AND m.collection_id = in_collection AND m.score >= f.floor
                    ORDER BY m.score DESC LIMIT depth) best) top
            WHERE f.concept_id = ANY (concept_ids) AND f.collection_id = in_collection)
        SELECT (SELECT sum(last) FROM lists), NOT EXISTS (SELECT FROM lists l WHERE cardinality(l.ids) = depth),
               array_agg(image_id), array_agg(gain) INTO unread, exhausted, ids, bounds
        FROM (SELECT image_id, sum(cl_store.log_probability(score + slack) - last) AS gain
              FROM (SELECT unnest(l.ids) AS image_id, unnest(l.scores) AS score, last FROM lists l) listed
              GROUP BY 1 ORDER BY 2 DESC) ranked;

        -- The k-th of the most promising sets the bar. Only those that could pass it are worth scoring.
        SELECT s.score INTO reached FROM cl_store.scored(formula, ids[:least(4.0 * k + 100, cardinality(ids))]) s
        ORDER BY 1 DESC OFFSET k - 1 LIMIT 1;
        ids := ids[:(SELECT count(*) FROM unnest(bounds) gain WHERE (unread + gain < reached) IS NOT TRUE)];
        proven := coalesce(reached > unread, false);
        EXIT WHEN exhausted OR (proven AND cardinality(ids) <= depth);
        depth := 3 * depth;
    END LOOP;
END
$$;

-- Images that probably include the k best, given a unit vector along which the score grows. Null without
-- an index. Such a vector lies far from all images, so the index finds only some of its best. Each further
-- look-up starts from the good images that the earlier ones came nearest to missing, until three find nothing.
CREATE OR REPLACE FUNCTION cl_store.best_through_index(
    formula text, direction halfvec, seeds bigint[], k integer, in_collection integer)
RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    width integer := vector_dims(direction);
    -- So long that the centre which an index of signs subtracts makes no difference.
    probe halfvec := direction * array_fill(50, ARRAY[width])::halfvec;
    near bigint[];
    best bigint[] := '{}';
    before bigint[];
    seen bigint[] := '{}';
    places integer[] := '{}';
    fruitless integer := 0;
BEGIN
    FOR look_up IN 1..10 LOOP
        near := cl_store.index_candidates(probe, in_collection);
        IF near IS NULL THEN
            RETURN NULL;
        END IF;
        before := best[:k];
        best := ARRAY(
            SELECT s.image_id FROM cl_store.scored(formula, best || ARRAY(SELECT unnest(near || seeds) EXCEPT SELECT unnest(seen))) s
            ORDER BY s.score DESC, s.image_id LIMIT greatest(2 * k, 100));
        fruitless := CASE WHEN best[:k] = before THEN fruitless + 1 ELSE 0 END;
        EXIT WHEN fruitless = 3;
        seeds := NULL;
        seen := seen || near;
        places := places || ARRAY(SELECT generate_series(1, cardinality(near)));
        SELECT avg(e.embedding) + direction * array_fill(0.3, ARRAY[width])::halfvec INTO probe
        FROM cl_store.embeddings e WHERE e.image_id = ANY (ARRAY(
            SELECT id FROM unnest(best) id LEFT JOIN unnest(seen, places) listed (id, place) USING (id)
            GROUP BY id ORDER BY min(place) DESC, hashint8(id + look_up) LIMIT 8));
    END LOOP;
    RETURN CASE WHEN cardinality(best) >= k THEN best END;
END
$$;

-- The thousand images that a collection's HNSW index puts nearest to a vector; null if it has none.
CREATE OR REPLACE FUNCTION cl_store.index_candidates(query halfvec, in_collection integer)
RETURNS bigint[]
LANGUAGE plpgsql STABLE SET enable_sort = off AS $$
DECLARE
    callers_effort text := current_setting('hnsw.ef_search', true);
    -- An expression of `embedding`: the vector itself, or its signs.
    indexed text := pg_get_indexdef(to_regclass('cl_store.embeddings_hnsw_' || in_collection), 1, false);
    ids bigint[];
BEGIN
    IF indexed IS NULL THEN
        RETURN NULL;
    END IF;
    PERFORM set_config('hnsw.ef_search', '1000', true);
    -- The index is on an expression and for one collection, so both must be literals here.
    EXECUTE format(
        'SELECT ARRAY(SELECT image_id FROM cl_store.embeddings WHERE collection_id = %s
                      ORDER BY %2$s %3$s (SELECT %2$s FROM (VALUES ($1)) query (embedding)) LIMIT 1000)',
        in_collection, indexed, CASE WHEN indexed LIKE '%binary_quantize%' THEN '<~>' ELSE '<#>' END)
    INTO ids USING query;
    PERFORM set_config('hnsw.ef_search', callers_effort, true);
    RETURN ids;
END
$$;

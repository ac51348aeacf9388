-- Given pairs of ranks (a concept, a stronger one that explains it) in ascending order: for each
-- rank, the strongest explainer that has none itself.
CREATE OR REPLACE FUNCTION cl_store.first_explainers(pairs bigint[]) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    explainers bigint[] := '{}';
    pair bigint[];
BEGIN
    FOREACH pair SLICE 1 IN ARRAY pairs LOOP
        IF explainers[pair[1]] IS NULL AND explainers[pair[2]] IS NULL THEN
            explainers[pair[1]] := pair[2];
        END IF;
    END LOOP;
    RETURN explainers;
END
$$;

-- The statistics of `cl.drivers`, for all concepts in one pass over the matches.
--
-- A unit is a key in a stratum, and y is its outcome less its stratum's mean. For one concept, x is 1
-- where the unit matches and p is the mean of x in its stratum. The effect is that of least squares
-- with a term for each stratum: Σ (x − p) y / Σ (x − p)². Units of one key, and of keys that share a
-- photo, form a cluster. With a cluster's own sums a = Σ (x − p) y and w = Σ (x − p)², the effect's
-- variance is Σ (a − effect · w)² / (Σ w)², and (Σ w)² / Σ w² is the effective number of clusters.
--
-- Visiting every cluster for every concept would be too slow. So the sums of a², a·w and w² are taken
-- from the strata's moments as if x were 0 everywhere, and then corrected where there is a match.
CREATE OR REPLACE FUNCTION cl_store.effects(keys text[], strata bigint[], means float8[], collection text)
RETURNS TABLE (
    concept text, items integer, effect float8, low float8, high float8, q_value float8,
    significant boolean, repeats text, plain_difference float8, p_value float8,
    keys_compared integer, keys_without_photo integer)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT
-- The planner knows nothing of the arrays' contents, and every step here reads all of its input.
SET plan_cache_mode = force_custom_plan SET enable_nestloop = off SET enable_mergejoin = off
SET work_mem = '256MB' SET jit = off AS $$
#variable_conflict use_column
DECLARE
    in_collection integer := cl_store.collection_id(coalesce(collection, 'default'));
    fewest_clusters constant integer := 10;
    most_explainers constant integer := 100;
    sampled_matches constant integer := 1000;
BEGIN
    RETURN QUERY
    WITH given AS MATERIALIZED (SELECT unnest(keys) AS key, unnest(strata) AS stratum, unnest(means) AS mean),
    spanning AS (
        SELECT key, min(stratum) AS first_stratum, count(*) AS units, -row_number() OVER () AS family
        FROM given GROUP BY key HAVING count(*) > 1),
    photos AS NOT MATERIALIZED (
        SELECT image_id, key FROM cl_store.images WHERE collection_id = in_collection AND status = 'ready'),
    pictured AS (SELECT * FROM given WHERE key IN (SELECT key FROM photos)),
    layers AS (SELECT stratum, count(*)::float8 AS n, avg(mean) AS mean FROM pictured GROUP BY 1),
    units AS (
        SELECT (row_number() OVER ())::integer AS unit, key, stratum,
               coalesce(sharer.family, s.family) AS cluster,  -- Null for a cluster of one.
               stratum = coalesce(s.first_stratum, stratum) AS counted,
               -- Rounding errors alone can be highly significant.
               CASE WHEN abs(u.mean - l.mean) > 1e-10 * abs(l.mean) THEN u.mean - l.mean ELSE 0 END AS y
        FROM pictured u JOIN layers l USING (stratum)
        LEFT JOIN spanning s USING (key) LEFT JOIN cl_store.photo_sharers(in_collection) sharer USING (key)),
    cells AS (
        SELECT cluster, stratum, count(*)::float8 AS n, sum(y) AS y FROM units WHERE cluster IS NOT NULL GROUP BY 1, 2),
    moments AS (
        SELECT stratum, other, sum(yy) AS yy, sum(yn) AS yn, sum(nn) AS nn FROM (
            SELECT stratum, stratum AS other, y * y AS yy, y AS yn, 1 AS nn FROM units WHERE cluster IS NULL
            UNION ALL
            SELECT a.stratum, b.stratum, a.y * b.y, a.y * b.n, a.n * b.n FROM cells a JOIN cells b USING (cluster)
        ) products GROUP BY 1, 2),
    whole AS MATERIALIZED (
        SELECT count(*)::float8 AS n, count(*) FILTER (WHERE counted) AS keys,
               count(*) FILTER (WHERE cluster IS NULL) + (SELECT count(DISTINCT cluster) FROM cells)::float8 AS clusters,
               (SELECT count(*) FROM layers) AS strata, (SELECT sum(n * mean) FROM layers) AS total,
               cardinality(keys) - (SELECT coalesce(sum(units - 1), 0) FROM spanning) AS keys_given
        FROM units),
    hits AS (
        SELECT h.*, l.n, l.mean, h.m / l.n AS p, 1 - h.m / l.n AS q FROM (
            SELECT m.concept_id, u.stratum, count(*)::float8 AS m, count(*) FILTER (WHERE u.counted) AS items,
                   sum(u.y) AS y, array_agg(u.unit) AS members,
                   array_agg(u.unit) FILTER (WHERE u.cluster IS NOT NULL) AS clustered,
                   coalesce(sum(u.y) FILTER (WHERE u.cluster IS NULL), 0) AS lone_y,
                   coalesce(sum(u.y * u.y) FILTER (WHERE u.cluster IS NULL), 0) AS lone_yy
            FROM cl_store.matches m
            JOIN (SELECT image_id, unit, stratum, cluster, counted, y FROM units JOIN photos USING (key) OFFSET 0) u
                USING (image_id)
            WHERE m.collection_id = in_collection AND m.present AND m.leads GROUP BY 1, 2
        ) h JOIN layers l USING (stratum)),
    shares AS MATERIALIZED (SELECT concept_id, stratum, p FROM hits),
    matched_clusters AS (
        SELECT h.concept_id, u.cluster, sum(u.y) AS a, sum(h.q - h.p) AS w
        FROM (SELECT concept_id, p, q, unnest(clustered) AS unit FROM hits) h
        JOIN units u ON u.unit = h.unit AND u.cluster IS NOT NULL GROUP BY 1, 2),
    squares AS (
        SELECT concept_id, sum(aa) AS aa, sum(aw) AS aw, sum(ww) AS ww FROM (
            SELECT s.concept_id, s.p * t.p * yy AS aa, -s.p * t.p * t.p * yn AS aw, (s.p * t.p) ^ 2 * nn AS ww
            FROM (SELECT * FROM moments JOIN shares USING (stratum) OFFSET 0) s
            JOIN shares t ON (t.concept_id, t.stratum) = (s.concept_id, s.other)
            UNION ALL
            SELECT concept_id, (q ^ 2 - p ^ 2) * lone_yy, (q ^ 3 + p ^ 3) * lone_y,
                   (q ^ 4 - p ^ 4) * (m - coalesce(cardinality(clustered), 0)) FROM hits
            UNION ALL
            SELECT concept_id, a * (a + 2 * a0), a * w + a * w0 + a0 * w, w * (w + 2 * w0) FROM (
                SELECT concept_id, a, w, -sum(s.p * y) AS a0, sum(s.p * s.p * n) AS w0
                FROM (SELECT * FROM matched_clusters JOIN cells USING (cluster) OFFSET 0) c
                JOIN shares s USING (concept_id, stratum) GROUP BY concept_id, cluster, a, w) unmatched
        ) parts GROUP BY 1),
    sums AS (
        SELECT concept_id, sum(h.items) AS items, sum(h.m) AS m, sum(h.y + h.m * h.mean) AS total,
               sum(h.y) FILTER (WHERE h.q > 0) AS a, nullif(sum(h.m * h.q), 0) AS w,
               -- Σ a² if the concept's matches were dealt out at random within each stratum.
               sum(h.m * h.q * o.yy / greatest(h.n - 1, 1)) AS aa_by_chance
        FROM hits h JOIN moments o ON o.stratum = h.stratum AND o.other = o.stratum GROUP BY 1),
    fits AS (
        -- A few matches that happen to agree have a tiny variance. So the test assumes at least that of chance,
        -- and the interval at least half of it, less what the effect itself adds.
        SELECT s.*, effect, q.clusters - 1 AS freedom,
               sqrt(greatest(variance, (by_chance - effect ^ 2 / q.clusters) / 2, 0)) AS error,
               CASE WHEN q.clusters >= fewest_clusters AND s.items >= fewest_clusters THEN coalesce(cl_store.t_as_normal(
                   effect / nullif(sqrt(greatest(variance, by_chance)), 0), q.clusters - 1), 0) END AS z,
               s.total / m - (whole.total - s.total) / nullif(whole.n - m, 0) AS plain_difference
        FROM sums s JOIN squares USING (concept_id) CROSS JOIN whole,
        LATERAL (SELECT a / w AS effect, w ^ 2 / nullif(ww, 0) AS clusters, aa_by_chance / w ^ 2 AS by_chance) q,
        LATERAL (SELECT (aa - 2 * effect * aw + effect ^ 2 * ww) / w ^ 2
                        * whole.clusters / greatest(whole.clusters - 1, 1)
                        * (whole.n - 1) / greatest(whole.n - whole.strata - 1, 1) AS variance) v),
    answering AS (SELECT concept_id, name, visual FROM cl_store.answering_concepts WHERE collection_id = in_collection),
    tests AS (
        -- Benjamini and Hochberg's q-values.
        SELECT *, min(p_value * tested / rank) OVER (ORDER BY rank DESC) AS q_value FROM (
            SELECT f.*, k.name, cl_store.normal_tails(z) AS p_value, count(*) OVER () AS tested,
                   row_number() OVER (ORDER BY z::real DESC, length(k.name), concept_id) AS rank
            FROM fits f JOIN answering k USING (concept_id) WHERE z IS NOT NULL) ranked),

    -- A finding explains a weaker concept if they overlap more, or less, than chance would have it,
    -- if that accounts for a third of the weaker one's effect, and if the rest is small or is noise.
    explainers AS (
        SELECT rank, effect, stratum, p, members FROM tests JOIN hits USING (concept_id)
        WHERE q_value <= 0.05 AND rank <= most_explainers),
    sample AS (
        SELECT rank, unit FROM (
            SELECT t.rank, t.m, unnest(h.members) AS unit FROM tests t JOIN hits h USING (concept_id)
            WHERE t.p_value <= 0.05 AND EXISTS (SELECT FROM explainers)) listed
        WHERE m <= sampled_matches OR (hashint4(unit) & 1048575) * m < 1048576::float8 * sampled_matches),
    overlap AS (
        SELECT rank, other, other_effect, expected, sampled, coalesce(found, 0) / sampled AS seen
        FROM (SELECT t.rank, e.rank AS other, e.effect AS other_effect, sum(h.m * e.p / t.m) AS expected
              FROM tests t JOIN hits h USING (concept_id) JOIN explainers e ON e.stratum = h.stratum AND e.rank < t.rank
              WHERE t.p_value <= 0.05 GROUP BY 1, 2, 3) by_chance
        JOIN (SELECT rank, count(*)::float8 AS sampled FROM sample GROUP BY 1) sizes USING (rank)
        LEFT JOIN (SELECT s.rank, e.rank AS other, count(*) AS found
                   FROM sample s JOIN (SELECT rank, unnest(members) AS unit FROM explainers) e USING (unit)
                   GROUP BY 1, 2) together USING (rank, other)),
    repeated AS MATERIALIZED (
        SELECT cl_store.first_explainers(array_agg(ARRAY[rank, other] ORDER BY rank, other)) AS explainer
        FROM overlap JOIN tests t USING (rank),
        LATERAL (SELECT (seen - expected) * t.m / t.w * other_effect AS explained, (seen + expected) / 2 AS share) x
        WHERE (seen - expected) ^ 2 * sampled > 4 * share * (1 - share)
          AND explained * sign(t.effect) > abs(t.effect) / 3
          AND (t.effect - explained) * sign(t.effect) < greatest(abs(t.effect) / 3, 3 * t.error))

    SELECT k.name, coalesce(f.items, 0)::integer, f.effect,
           t.effect - t.error * cl_store.t_margin(t.freedom), t.effect + t.error * cl_store.t_margin(t.freedom),
           t.q_value, t.q_value <= 0.05, stronger.name, f.plain_difference, t.p_value,
           whole.keys::integer, (whole.keys_given - whole.keys)::integer
    FROM answering k CROSS JOIN whole CROSS JOIN repeated
    LEFT JOIN fits f USING (concept_id) LEFT JOIN tests t USING (concept_id)
    LEFT JOIN tests stronger ON stronger.rank = repeated.explainer[t.rank]
    WHERE (k.visual OR f.items > 0) AND whole.keys > 0
    ORDER BY t.rank IS NULL, stronger.rank IS NOT NULL, t.rank, f.items DESC NULLS LAST, k.concept_id;

    IF NOT FOUND THEN
        RAISE no_data_found USING MESSAGE = CASE
            WHEN EXISTS (SELECT FROM cl_store.embeddings WHERE collection_id = in_collection AND key = ANY (keys))
            THEN format('The collection %L has no visual concepts yet.', coalesce(collection, 'default'))
            ELSE format('None of the keys, such as %L, has a photo in the collection %L', keys[1], coalesce(collection, 'default'))
                 || coalesce((SELECT format(', whose keys are like %L.', key) FROM cl_store.embeddings
                              WHERE collection_id = in_collection LIMIT 1), '.') END;
    END IF;
END
$$;

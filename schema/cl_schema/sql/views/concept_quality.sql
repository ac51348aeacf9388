CREATE OR REPLACE VIEW cl.concept_quality AS
SELECT k.concept_id, k.collection, k.name AS concept, k.concept_collection,
       e.estimated_precision, e.estimated_recall,
       coalesce(spot.checked, 0) AS checked, (spot.correct::real / spot.checked)::real AS checked_precision,
       cl_store.least_share(spot.correct, spot.checked)::real AS checked_low,
       (1 - cl_store.least_share(spot.checked - spot.correct, spot.checked))::real AS checked_high,
       spot.checked_at
FROM cl_store.answering_concepts k
LEFT JOIN cl_store.estimates e USING (concept_id, collection_id)
LEFT JOIN (
    SELECT DISTINCT ON (s.concept_id, s.collection_id) s.concept_id, s.collection_id, a.*
    FROM cl_store.feedback_sessions s, LATERAL (
        SELECT count(relevant) AS checked, count(*) FILTER (WHERE relevant) AS correct, max(judged_at) AS checked_at
        FROM cl_store.session_answers WHERE session_id = s.session_id) a
    WHERE s.strategy = 'spot-check' AND a.checked > 0
    ORDER BY s.concept_id, s.collection_id, s.session_id DESC
) spot USING (concept_id, collection_id);

COMMENT ON VIEW cl.concept_quality IS
'How far each concept''s matches can be trusted. `estimated_precision` is the share of them that are right, and `estimated_recall` the share of its images that they find, both by the concept''s own probabilities when it was last learnt. `checked_precision` is what the latest spot check found on `checked` random matches, with its 95% interval from `checked_low` to `checked_high`.';

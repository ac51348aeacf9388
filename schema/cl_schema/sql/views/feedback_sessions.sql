CREATE OR REPLACE VIEW cl.feedback_sessions AS
SELECT s.session_id, c.name AS collection, k.name AS concept, s.start_text, s.start_concept,
       s.strategy, a.rounds, a.relevant, a.irrelevant, a.skipped, s.started_at,
       greatest(s.started_at, a.judged_at) AS updated_at
FROM cl_store.feedback_sessions s
JOIN cl_store.collections c USING (collection_id)
LEFT JOIN cl_store.concepts k USING (concept_id),
LATERAL (SELECT coalesce(max(round), 0) AS rounds, max(judged_at) AS judged_at,
                count(*) FILTER (WHERE relevant) AS relevant,
                count(*) FILTER (WHERE NOT relevant) AS irrelevant,
                count(*) FILTER (WHERE relevant IS NULL) AS skipped
         FROM cl_store.session_answers WHERE session_id = s.session_id) a;

COMMENT ON VIEW cl.feedback_sessions IS
'One row per teaching session or spot check. `concept` is the one that it corrects or was saved as, else null. The counts include the examples that are in the collection.';

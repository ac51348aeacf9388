CREATE OR REPLACE VIEW cl.jobs AS
SELECT j.job_id, c.name AS collection, j.kind,
       CASE WHEN j.state <> 'running' THEN j.state
            WHEN live.job_id IS NULL THEN 'interrupted'
            WHEN live.ahead > 0 OR j.attempts = 0 THEN 'queued'
            ELSE 'running' END AS state,
       s.step, coalesce(s.done, 0) AS done, coalesce(s.total, 0) AS total, s.unit,
       (s.done / nullif(extract(epoch FROM s.advanced_at - s.started_at), 0))::real AS rate,
       j.attempts, j.error || coalesce(' ' || nullif(j.remedy, ''), '') AS error,
       j.started_at, j.finished_at
FROM cl_store.jobs j
JOIN cl_store.collections c USING (collection_id)
LEFT JOIN cl_store.live_jobs live USING (job_id)
LEFT JOIN LATERAL (SELECT * FROM cl_store.job_steps WHERE job_id = j.job_id
                   ORDER BY number DESC LIMIT 1) s ON true;

COMMENT ON VIEW cl.jobs IS
'One row per long command of the last 30 days. `state` is queued, running, done, failed, cancelled or interrupted. `step` is the latest step that had work, and `rate` its units a second. `attempts` is the most that any task has needed.';

CREATE OR REPLACE VIEW cl.jobs AS
SELECT j.job_id, c.name AS collection, j.kind, j.state, j.steps[j.planned] AS step,
       t.done, t.total, t.attempts, j.error, j.started_at, j.finished_at
FROM cl_store.jobs j
JOIN cl_store.collections c USING (collection_id),
LATERAL (SELECT coalesce(sum(size) FILTER (WHERE state = 'done'), 0) AS done,
                coalesce(sum(size), 0) AS total,
                coalesce(max(attempts), 0) AS attempts
         FROM cl_store.tasks WHERE job_id = j.job_id AND step = j.steps[j.planned]) t;

COMMENT ON VIEW cl.jobs IS 'One row per long-running command, with the progress of its latest step.';

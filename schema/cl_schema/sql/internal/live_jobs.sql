-- The jobs that are running or queued, and how many others of their collection are ahead of each.
CREATE OR REPLACE VIEW cl_store.live_jobs AS
SELECT job_id, collection_id, distributed,
       row_number() OVER line - 1 AS ahead, min(job_id) OVER line AS first_job_id
FROM cl_store.jobs
WHERE state = 'running'
  AND (distributed OR job_id IN (SELECT id FROM cl_store.claims WHERE kind = 'cl.job'))
WINDOW line AS (PARTITION BY collection_id ORDER BY job_id);

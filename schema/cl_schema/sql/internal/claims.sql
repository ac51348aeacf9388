-- Who holds which job, task and queue. A claim is an advisory lock on (hashtext(kind), id), so the
-- server lets go of it the moment that its holder's connection ends.
CREATE OR REPLACE VIEW cl_store.claims AS
SELECT kind, l.objid::integer AS id, l.pid
FROM pg_locks l
JOIN unnest(ARRAY['cl.job', 'cl.task', 'cl.queue']) kind ON l.classid = hashtext(kind)::oid
WHERE l.locktype = 'advisory' AND l.objsubid = 2 AND l.granted
  AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database());

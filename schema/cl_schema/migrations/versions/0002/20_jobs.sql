-- Crashes are tracked by image, so tasks no longer record them.
DROP TABLE cl_store.suspects;
CREATE TABLE cl_store.image_reads (
    image_id BIGINT PRIMARY KEY,
    attempts INTEGER DEFAULT '0' NOT NULL
);
ALTER TABLE cl_store.tasks DROP COLUMN strikes, DROP COLUMN in_hand;

-- A failure's kind, and a job's remedy, are kept apart from the message.
ALTER TABLE cl_store.images ADD COLUMN error_kind TEXT;
UPDATE cl_store.images
SET error_kind = 'private_host', error = split_part(error, ' If you trust the source', 1)
WHERE status = 'failed' AND error LIKE '%--allow-private-hosts.';
ALTER TABLE cl_store.jobs ADD COLUMN remedy TEXT;

-- Every kind of job now has this option in the same place.
UPDATE cl_store.jobs
SET options = (options #- '{search,allow_private_hosts}')
    || jsonb_build_object('allow_private_hosts', options #> '{search,allow_private_hosts}')
WHERE kind = 'detect';

-- An issue is open until the labels are corrected or a person judges the image. It reads no table,
-- so that it is inlined, and works for the read-only role.
CREATE OR REPLACE FUNCTION cl_store.issue_is_open(
    missing boolean, concept_labels text[], image_labels text[], verdict boolean) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN missing <> (concept_labels && image_labels) AND verdict IS NULL;

CREATE OR REPLACE FUNCTION cl_store.subconcept_name(concept text, title text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN concept || ' (' || title || ')';

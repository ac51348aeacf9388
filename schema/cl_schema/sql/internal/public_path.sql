-- A path as readers see it: an address loses its password and its signature.
CREATE OR REPLACE FUNCTION cl_store.public_path(path text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN starts_with(path, '/') THEN path ELSE @@path_without_secrets END;

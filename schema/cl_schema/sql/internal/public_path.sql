-- A path as readers see it: an address loses its user name and password.
CREATE OR REPLACE FUNCTION cl_store.public_path(path text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN starts_with(path, '/') THEN path ELSE regexp_replace(path, '://[^/]*@', '://') END;

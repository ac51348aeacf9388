-- The chance that a stored label issue is real. Looking like a brand's or a place's pictures is weak
-- evidence of being one.
CREATE OR REPLACE FUNCTION cl_store.issue_confidence(signed real, category text) RETURNS real
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN category = 'name' THEN abs(signed) / 4::real ELSE abs(signed) END;

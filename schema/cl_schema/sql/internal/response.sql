-- A concept's score: the best response among its detectors. Written as one expression so that the
-- planner inlines it; a subquery over the arrays would be ten times as slow and never parallel.
CREATE OR REPLACE FUNCTION cl_store.response(embedding halfvec, weights halfvec[], biases real[])
RETURNS real
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (CASE WHEN biases[2] IS NULL THEN biases[1] - (embedding <#> weights[1])
             ELSE greatest(@@responses) END)::real;

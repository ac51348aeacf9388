-- A concept's score: the best response among its detectors. Written as one expression so that the
-- planner inlines it; a subquery over the arrays would be ten times as slow and never parallel.
-- Even an absent detector costs time, hence the cases.
CREATE OR REPLACE FUNCTION cl_store.response(embedding halfvec, weights halfvec[], biases real[])
RETURNS real
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (CASE WHEN cardinality(weights) = 1 THEN biases[1] - (embedding <#> weights[1])
             WHEN cardinality(weights) <= 4 THEN greatest(@@four_responses)
             ELSE greatest(@@responses) END)::real;

-- Scores are log-odds. Through tanh, because exp() raises an error on overflow and underflow.
CREATE OR REPLACE FUNCTION cl_store.sigmoid(score real) RETURNS real
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (0.5 + 0.5 * tanh(score / 2))::real;

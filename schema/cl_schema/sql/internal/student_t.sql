-- Student's t distribution, for nine or more degrees of freedom. PostgreSQL 15 has not even erf.

-- The two-sided p-value's normal deviate, by Hill's transformation (CACM Algorithm 395).
CREATE OR REPLACE FUNCTION cl_store.t_as_normal(t float8, freedom float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (SELECT sqrt(y) * (1 + (y + 3 - (((0.4 * y + 3.3) * y + 24) * y + 85.5) / (0.8 * y * y + 100 + b)) / b)
        FROM (SELECT (freedom - 0.5) * ln(1 + t * t / freedom), 48 * (freedom - 0.5) ^ 2) terms (y, b));

-- Both tails of the normal distribution (Abramowitz and Stegun, 26.2.17). exp() must not underflow.
CREATE OR REPLACE FUNCTION cl_store.normal_tails(z float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (SELECT least(1, sqrt(2 / pi()) * exp(-capped * capped / 2) * u * (
                   0.319381530 + u * (-0.356563782 + u * (1.781477937 + u * (-1.821255978 + u * 1.330274429)))))
        FROM least(abs(z), 35) capped, LATERAL (SELECT 1 / (1 + 0.2316419 * capped)) terms (u));

-- Half the width of a 95% interval, in standard errors (Abramowitz and Stegun, 26.7.5).
CREATE OR REPLACE FUNCTION cl_store.t_margin(freedom float8) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN 1.959964 + (2.372271 + (2.822499 + (2.555850 + 1.589534 / freedom) / freedom) / freedom) / freedom;

-- The lower end of Clopper and Pearson's 95% interval: the share at which so many hits or more have a
-- chance of 2.5%, by bisection. The upper end is 1 less the same for the misses.
CREATE OR REPLACE FUNCTION cl_store.least_share(hits bigint, trials bigint) RETURNS float8
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    -- The logarithms of the binomial coefficients.
    ways float8[] := ARRAY(SELECT sum(ln((trials - n + 1.0)::float8 / n)) OVER (ORDER BY n)
                           FROM generate_series(1, trials) n);
    share float8 := 0.5;
BEGIN
    IF hits = 0 THEN
        RETURN 0;
    END IF;
    FOR halving IN 2..24 LOOP
        share := share + 0.5 ^ halving * sign(0.025 - (
            SELECT sum(exp(greatest(ways[n] + n * ln(share) + (trials - n) * ln(1 - share), -700)))
            FROM generate_series(hits, trials) n));
    END LOOP;
    RETURN share;
END
$$;

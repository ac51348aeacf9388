-- Runs the query of `cl.drivers`, and gives the mean outcome of each key in each stratum (as a hash).
-- It must keep the caller's rights and search path: no SECURITY DEFINER, and no SET search_path.
CREATE OR REPLACE FUNCTION cl_store.outcomes(
    query text, OUT keys text[], OUT strata bigint[], OUT means float8[])
LANGUAGE plpgsql STABLE SET work_mem = '256MB' SET extra_float_digits = 1 AS $$
DECLARE
    -- The line break ends a comment at the end of the query.
    subquery text := '(' || rtrim(coalesce(query, ''), E'; \t\r\n') || E'\n) given';
    no_rows text := format('(SELECT given.* FROM (SELECT) one LEFT JOIN %s ON false) blank', subquery);
    absent text;
    outcome_type regtype;
    category text;
BEGIN
    IF subquery = E'(\n) given' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'The query is empty.';
    END IF;
    EXECUTE format('SELECT name FROM %s, unnest(''{key,outcome,stratum}''::text[]) name
                    WHERE NOT to_jsonb(blank.*) ? name', no_rows) INTO absent;
    IF absent IS NOT NULL THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('The query must return key, outcome and stratum, and has no %s.', absent),
            HINT = CASE absent WHEN 'stratum' THEN 'Products are compared within a stratum, such as '
                               'their category. To compare all with all, select 1 AS stratum.'
                               ELSE format('Name that column with AS %s.', absent) END;
    END IF;
    EXECUTE format('SELECT pg_typeof(blank.outcome) FROM %s', no_rows) INTO outcome_type;
    category := (SELECT typcategory FROM pg_catalog.pg_type WHERE oid = outcome_type);
    IF category NOT IN ('B', 'N') THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('The outcome must be a number or a boolean, not %s.', outcome_type),
            HINT = 'In a query, a comparison makes one: status = ''returned'' AS outcome.';
    END IF;
    EXECUTE format(
        'SELECT array_agg(key), array_agg(coalesce(hashtextextended(stratum, 0), 0)), array_agg(mean) FROM (
             SELECT given.key::text, given.stratum::text, avg(given.outcome%s::float8) AS mean FROM %s
             WHERE given.key IS NOT NULL AND given.outcome IS NOT NULL GROUP BY 1, 2) means',
        CASE WHEN category = 'B' THEN '::integer' WHEN outcome_type = 'money'::regtype THEN '::numeric' END,
        subquery) INTO keys, strata, means;
    IF keys IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'No row has both a key and an outcome.';
    ELSIF means && '{NaN,Infinity,-Infinity}' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'Some outcomes are NaN or infinite.', HINT = 'Leave those rows out, or make them null.';
    END IF;
END
$$;

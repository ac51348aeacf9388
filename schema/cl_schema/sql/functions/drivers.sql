-- The query runs with the caller's rights, and only its results reach the definer's function. This body
-- binds both names now, so that the caller needs no rights on the schema cl_store.
CREATE OR REPLACE FUNCTION cl.drivers(query text, collection text DEFAULT 'default')
RETURNS TABLE (
    concept text, items integer, effect float8, low float8, high float8, q_value float8,
    significant boolean, repeats text, plain_difference float8, p_value float8,
    keys_compared integer, keys_without_photo integer)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT e.* FROM cl_store.outcomes(query) o, cl_store.effects(o.keys, o.strata, o.means, collection) e;
END;

COMMENT ON FUNCTION cl.drivers(text, text) IS
'Which concepts go with an outcome. `query` runs with your own rights, and returns `key`, `outcome` (a number or a boolean) and `stratum`, in any number of rows for a key. `effect` is the difference that a match makes among the keys of one stratum, with its 95% interval from `low` to `high`; `plain_difference` ignores the strata. `significant` means a `q_value` of at most 0.05. The strongest evidence comes first, then the concepts whose effect only `repeats` a stronger one''s, then those on too few `items` for a verdict. [Analysis](analysis.md) has the method.';

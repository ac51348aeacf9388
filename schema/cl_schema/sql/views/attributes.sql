CREATE OR REPLACE VIEW cl.attributes AS
SELECT c.name AS collection, a.name AS attribute, a.items, a.given, a.filled, a.doubted,
       a.accuracy, a.baseline, a.coverage, a.threshold, a.picture_only, a.known_values,
       a.table_name[2] AS source_table, a.filled_at
FROM cl_store.attributes a
JOIN cl_store.collections c USING (collection_id);

COMMENT ON VIEW cl.attributes IS
'One row per attribute, as of its last fill. Of its `items`, so many had a value `given`, so many blanks were `filled`, and so many given values are `doubted` by half or more. `accuracy` is expected of the predictions, and `baseline` of always taking the commonest value. Those with a probability of at least `threshold` are 95% right, and are the share `coverage` of all.';

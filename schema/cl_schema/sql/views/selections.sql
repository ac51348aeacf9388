CREATE OR REPLACE VIEW cl.selections AS
SELECT k.concept_id, c.name AS collection, k.recipe ->> 'selection' AS selection,
       k.name AS concept, k.recipe ->> 'source' AS source, k.recipe ->> 'detector' AS detector,
       k.positives, (k.recipe ->> 'ap')::real AS ap
FROM cl_store.concepts k
JOIN cl_store.collections c USING (collection_id)
WHERE k.kind = 'selected' AND k.weights IS NOT NULL;

COMMENT ON VIEW cl.selections IS
'What `select` chose for each class: a `detector` of the collection `source`, or `(combination)`. `selection` is the name of the column that the classes came from. `ap` is the average precision on the examples: cross-validated for image labels, and AP50 for boxes.';

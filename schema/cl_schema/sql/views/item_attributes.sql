CREATE OR REPLACE VIEW cl.item_attributes AS
SELECT v.collection, v.key, v.attribute,
       coalesce(p.value, v.given, v.predicted) AS value,
       CASE WHEN p.value IS NOT NULL THEN 'person' WHEN v.given IS NOT NULL THEN 'given'
            WHEN v.predicted IS NOT NULL THEN 'predicted' END AS source,
       CASE WHEN p.value IS NULL THEN v.probability ELSE 1 END AS probability,
       v.given, v.predicted, v.doubt
FROM cl_store.item_values v
LEFT JOIN cl_store.standing_attribute_answers p
       ON p.collection_id = v.collection_id AND p.attribute = v.attribute AND p.key = v.key
WHERE EXISTS (SELECT FROM cl_store.images i
              WHERE i.collection_id = v.collection_id AND i.key = v.key);

COMMENT ON VIEW cl.item_attributes IS
'What `fill` found: one row per key and attribute. `value` is a person''s answer, else the `given` value, else the `predicted` one, and `source` says which: `person`, `given` or `predicted`. `probability` is that of `value`. `doubt` is the chance that the picture contradicts `given`, and `predicted` what it looks like instead. Both are judged without the item''s own value.';

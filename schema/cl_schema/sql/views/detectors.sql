CREATE OR REPLACE VIEW cl.detectors AS
SELECT k.concept_id, c.name AS collection, k.name AS concept, d.number::integer - 1 AS subconcept,
       d.weights, d.bias
FROM cl_store.concepts k
JOIN cl_store.collections c USING (collection_id),
unnest(k.weights, k.biases) WITH ORDINALITY d (weights, bias, number);

COMMENT ON VIEW cl.detectors IS
'Each concept''s linear detectors, numbered from 0. A detector''s response is `bias - (embedding <#> weights)`, and the concept''s score is the best response.';

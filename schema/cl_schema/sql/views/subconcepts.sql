CREATE OR REPLACE VIEW cl.subconcepts AS
SELECT k.concept_id, c.name AS collection, k.name AS concept, s.detector AS subconcept,
       s.context, s.positives, cl_store.subconcept_name(k.name, s.title) AS name
FROM cl_store.concepts k
JOIN cl_store.collections c USING (collection_id),
jsonb_to_recordset(k.subconcepts) s (detector integer, title text, context text[], positives integer)
WHERE k.weights IS NOT NULL;

COMMENT ON VIEW cl.subconcepts IS
'The distinct looks of a concept that has several. `context` holds the labels that tell one look from the others. The functions take `name`, such as `boat (harbour)`, wherever they take a concept.';

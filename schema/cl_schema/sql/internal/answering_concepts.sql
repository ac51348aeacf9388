-- Brings `hidden` up to date after a collection's names have changed. A name belongs to the
-- collection's own concept if it has one, and else to that of the oldest applied collection. A
-- discovered concept is only a guess, and gives way to any other.
CREATE OR REPLACE PROCEDURE cl_store.hide_applied_concepts(changed_id integer)
LANGUAGE plpgsql AS $$
BEGIN
    WITH due AS (
        SELECT a.collection_id, a.source_id, ARRAY(
            SELECT DISTINCT k.concept_id FROM cl_store.concepts k
            JOIN cl_store.applied_collections other ON other.collection_id = a.collection_id AND other.source_id <> a.source_id
            JOIN cl_store.concept_names n ON n.collection_id = other.source_id AND n.name = cl_store.fold(k.name)
            JOIN cl_store.concepts holder ON holder.concept_id = n.concept_id AND holder.weights IS NOT NULL
            WHERE k.collection_id = a.source_id
              AND (holder.kind = 'discovered', other.source_id <> a.collection_id, other.source_id)
                < (k.kind = 'discovered', a.source_id <> a.collection_id, a.source_id)
            ORDER BY 1) AS hidden
        FROM cl_store.applied_collections a
        WHERE a.collection_id IN (SELECT collection_id FROM cl_store.applied_collections WHERE source_id = changed_id))
    UPDATE cl_store.applied_collections a SET hidden = due.hidden FROM due
    WHERE (a.collection_id, a.source_id) = (due.collection_id, due.source_id) AND a.hidden <> due.hidden;
END
$$;

-- The concepts that answer for each collection, one for each name.
CREATE OR REPLACE VIEW cl_store.answering_concepts AS
SELECT a.collection_id, a.collection, a.source_id, a.source AS concept_collection, k.concept_id,
       k.name, k.kind, k.positives, k.visualness, k.visual, k.threshold, k.weights, k.biases,
       k.version, k.trained_at, k.category
FROM cl_store.applied_collections a
JOIN cl_store.concepts k ON k.collection_id = a.source_id AND k.concept_id <> ALL (a.hidden)
WHERE k.weights IS NOT NULL;

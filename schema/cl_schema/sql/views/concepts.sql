CREATE OR REPLACE VIEW cl.concepts AS
SELECT k.concept_id, c.name AS collection, k.name AS concept, k.kind, k.positives, k.visualness,
       k.visual, k.threshold,
       coalesce((SELECT leader.name FROM cl_store.relations r
                 JOIN cl_store.concepts leader ON leader.concept_id = r.leader_id
                 WHERE r.concept_id = k.concept_id AND leader.weights IS NOT NULL),
                k.name) AS concept_group,
       k.version, k.trained_at, k.category, array_remove(k.labels, k.name) AS aliases
FROM cl_store.concepts k
JOIN cl_store.collections c USING (collection_id)
WHERE k.weights IS NOT NULL;

COMMENT ON VIEW cl.concepts IS
'One row per concept. `kind` is `tag`, `word` or `phrase` for one learnt from labels, else `taught`, `defined`, `discovered` or `selected`. `positives` counts the distinct pictures that carry its label. `visualness`, from 0 to 1, says how well held-out images bear the label out; a concept that is not `visual` has scores but no matches. An image matches from a score of `threshold`. Near-duplicate concepts share a `concept_group`. `category` is `thing`, `colour`, `pattern`, `material`, `scene`, `action`, `name` or `other`. `aliases` are the other spellings and merged labels that count as the concept; every function answers to them.';

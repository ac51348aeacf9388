-- Sorted before the images are looked up, so that a query for the surest few stops after those.
CREATE OR REPLACE VIEW cl.label_issues AS
SELECT i.image_id, found.collection, i.key, found.label,
       CASE WHEN found.missing THEN 'missing' ELSE 'doubtful' END AS issue, found.confidence
FROM (SELECT k.concept_id, c.name AS collection, k.name AS label, k.labels, listed.image_id,
             listed.confidence > 0 AS missing,
             cl_store.issue_confidence(listed.confidence, k.category) AS confidence
      FROM cl_store.concepts k
      JOIN cl_store.collections c USING (collection_id)
      CROSS JOIN LATERAL (SELECT unnest(k.issue_images), unnest(k.issue_confidences))
          listed (image_id, confidence)
      WHERE k.weights IS NOT NULL
      ORDER BY confidence DESC) found
JOIN cl_store.images i ON i.image_id = found.image_id
LEFT JOIN cl_store.judgements j ON (j.concept_id, j.image_id) = (found.concept_id, i.image_id)
WHERE cl_store.issue_is_open(found.missing, found.labels, i.tags || i.words || i.phrases, j.present);

COMMENT ON VIEW cl.label_issues IS
'Labels that look wrong, judged by detectors that did not learn from the image. `issue` is `missing` or `doubtful`, and `confidence` is the chance that the issue is real, which for a concept of the category `name` is put at a quarter of what the pictures suggest. An issue goes once the label is corrected or a person judges the image.';

CREATE OR REPLACE VIEW cl.label_issues AS
SELECT i.image_id, c.name AS collection, i.key, k.name AS label,
       CASE WHEN found.confidence > 0 THEN 'missing' ELSE 'doubtful' END AS issue,
       abs(found.confidence) AS confidence
FROM cl_store.concepts k
JOIN cl_store.collections c USING (collection_id)
CROSS JOIN LATERAL unnest(k.issue_images, k.issue_confidences) found (image_id, confidence)
JOIN cl_store.images i ON i.image_id = found.image_id
WHERE k.weights IS NOT NULL
  -- An issue is settled once the labels are corrected or a person has judged the image.
  AND (found.confidence > 0) <> (k.labels && (i.tags || i.words || i.phrases))
  AND NOT EXISTS (SELECT FROM cl_store.judgements j
                  WHERE j.concept_id = k.concept_id AND j.image_id = i.image_id);

COMMENT ON VIEW cl.label_issues IS
'Labels that look wrong, judged by detectors that did not learn from the image. `issue` is `missing` or `doubtful`, and `confidence` is the chance that the issue is real. An issue goes once the label is corrected or a person judges the image.';

CREATE OR REPLACE VIEW cl.detections AS
SELECT d.image_id, k.collection, i.key, k.name AS concept,
       CASE WHEN j.present THEN b.score ELSE b.score * d.probability END AS score,
       b.x1, b.y1, b.x2, b.y2, d.route, d.concept_id
FROM cl_store.detections d
JOIN cl_store.images i USING (image_id)
JOIN cl_store.answering_concepts k
  ON (k.collection_id, k.concept_id, k.version) = (i.collection_id, d.concept_id, d.version)
LEFT JOIN cl_store.judgements j ON j.image_id = d.image_id AND j.concept_id = d.concept_id,
jsonb_to_recordset(d.boxes) b (score real, x1 real, y1 real, x2 real, y2 real)
WHERE j.present IS NOT FALSE;

COMMENT ON VIEW cl.detections IS
'The boxes that `detect` found, in pixels of the upright, full-size image. `score`, from 0 to 1, is the probability that the concept is present times how well the box fits it. A person''s "no" removes an image''s boxes, and so does learning the concept again, until `detect` runs again.';

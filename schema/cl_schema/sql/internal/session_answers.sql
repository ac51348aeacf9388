-- Each image's latest answer in each session.
CREATE OR REPLACE VIEW cl_store.session_answers AS
SELECT DISTINCT ON (session_id, image_id) session_id, image_id, round, relevant, judged_at
FROM cl_store.feedback_labels
ORDER BY session_id, image_id, round DESC;

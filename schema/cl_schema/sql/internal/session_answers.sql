-- Sessions' answers, each under the image that has its picture now: the one that was shown, if it
-- still does. Those on pictures that no image has are left out until they return.
CREATE OR REPLACE VIEW cl_store.session_rounds AS
SELECT l.session_id, l.round, now.image_id, l.relevant, l.judged_at
FROM cl_store.feedback_labels l,
LATERAL (SELECT image_id FROM cl_store.picture_images p WHERE p.picture_id = l.picture_id
         ORDER BY p.image_id <> l.image_id, p.image_id LIMIT 1) now;

-- Each image's latest answer in each session.
CREATE OR REPLACE VIEW cl_store.session_answers AS
SELECT DISTINCT ON (session_id, image_id) session_id, image_id, round, relevant, judged_at
FROM cl_store.session_rounds
ORDER BY session_id, image_id, round DESC;

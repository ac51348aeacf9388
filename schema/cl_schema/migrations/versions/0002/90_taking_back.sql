ALTER TABLE cl_store.judgement_history ADD COLUMN session_id integer, ADD COLUMN takes_back bigint;
CREATE INDEX judgements_taken_back ON cl_store.judgement_history (takes_back) WHERE takes_back IS NOT NULL;

-- Format 0001 did not say where a judgement was made, so it goes to a session that says the same.
UPDATE cl_store.judgement_history h SET session_id = s.session_id
FROM cl_store.feedback_labels l JOIN cl_store.feedback_sessions s USING (session_id)
WHERE l.round > 0 AND (l.picture_id, s.labels, l.relevant) = (h.picture_id, h.labels, h.present);

ALTER TABLE cl_store.feedback_sessions ADD COLUMN saved_at timestamptz;
UPDATE cl_store.feedback_sessions SET saved_at = now() WHERE concept_id IS NOT NULL;

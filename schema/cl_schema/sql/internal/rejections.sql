CREATE OR REPLACE VIEW cl_store.rejections AS
SELECT concept_id, image_id FROM cl_store.judgements WHERE NOT present;

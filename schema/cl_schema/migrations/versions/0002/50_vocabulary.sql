ALTER TABLE cl_store.concepts
    ADD COLUMN category text DEFAULT 'other' NOT NULL,
    ADD COLUMN category_chosen boolean DEFAULT false NOT NULL;

CREATE TABLE cl_store.lexicons (
    collection_id integer PRIMARY KEY REFERENCES cl_store.collections ON DELETE CASCADE,
    captions integer NOT NULL,
    compounds jsonb NOT NULL,
    roles jsonb NOT NULL,
    kept text[] NOT NULL
);

-- More spellings now share a stem. Finding the new stems takes a dictionary, so the program does it.
CREATE TABLE cl_store.outdated_stems (
    collection_id integer PRIMARY KEY REFERENCES cl_store.collections ON DELETE CASCADE
);
INSERT INTO cl_store.outdated_stems SELECT DISTINCT collection_id FROM cl_store.concepts;
DELETE FROM cl_store.drafts;

-- Captions keep their labels until the next training parses them again.
UPDATE cl_store.images SET unparsed = 'words' WHERE caption IS NOT NULL;

CREATE TABLE cl_store.discoveries (
    collection_id INTEGER NOT NULL REFERENCES cl_store.collections ON DELETE CASCADE,
    stem TEXT NOT NULL,
    examples BIGINT[] NOT NULL,
    PRIMARY KEY (collection_id, stem)
);

CREATE TABLE cl_store.discovery_runs (
    collection_id INTEGER PRIMARY KEY REFERENCES cl_store.collections ON DELETE CASCADE,
    stamps TEXT NOT NULL,
    embedded INTEGER NOT NULL
);

"""The most that a source may hold. Past a limit that row or file is refused, and the rest go in."""

KEY_BYTES = 500
LABEL_BYTES = 200
PATH_BYTES = 2_000
CAPTION_CHARACTERS = 100_000
TAGS_PER_IMAGE = 1_000
ROW_CHARACTERS = 1_000_000
"""One row of a text manifest."""
COLUMNS = 1_600
"""The most that a table in Postgres can have."""
JSON_DEPTH = 32
FOLDER_DEPTH = 64
SIDECAR_BYTES = 10_000_000

PARSED_CHARACTERS = 2_000
"""A longer caption is stored whole, but only its beginning gives words and phrases."""

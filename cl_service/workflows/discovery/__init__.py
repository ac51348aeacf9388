"""Finding concepts in images that have no labels."""

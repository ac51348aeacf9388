"""Finding concepts inside images."""

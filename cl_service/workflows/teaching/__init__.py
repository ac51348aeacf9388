"""Teaching concepts by relevance feedback."""

"""Embeddings, and what is computed from them alone."""

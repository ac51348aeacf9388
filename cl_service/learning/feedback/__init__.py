"""Relevance feedback and long-term learning, after the RETIN system (Cord, Gosselin)."""

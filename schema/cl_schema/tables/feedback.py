"""Relevance feedback and long-term learning."""

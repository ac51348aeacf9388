"""Attributes: where their given values are, what was predicted, and what people answered."""

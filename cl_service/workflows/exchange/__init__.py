"""Importing tables, exporting results, and the demo."""

"""Filling in and checking single-valued attributes."""

"""Drivers, search, and how concepts fare."""

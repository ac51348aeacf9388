"""Boxes found inside images."""

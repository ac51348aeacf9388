"""Concepts, and the matches and boxes that they give."""

"""Measuring concepts against known truth, and selecting detectors with it."""

"""Which concepts go with an outcome."""

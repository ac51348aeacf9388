"""Single-valued attributes of items."""

"""One module per use case, joining sources, vision, learning and the store."""

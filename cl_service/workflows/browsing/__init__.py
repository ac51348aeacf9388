"""What the web interface shows, gathered at a cost that does not grow with a collection."""

"""Images and their labels, and keeping them in step with their sources."""

"""Jobs, their tasks, and who is working on them."""

"""Running jobs: their steps, their tasks, retries, and workers."""

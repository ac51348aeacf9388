"""What the feedback benchmarks and tests share."""

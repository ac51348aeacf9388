"""What the benchmarks of learning share."""

"""The inputs and the features that the benchmark of the interfaces times."""

"""Reading known classes and boxes, for evaluation."""

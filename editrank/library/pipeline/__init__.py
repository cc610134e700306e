"""The public functions that make cases and training data, on top of `judging.pipeline`."""

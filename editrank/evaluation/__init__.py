"""Running an editing model on a benchmark, and judging its outputs."""

"""InEdit-Bench (arXiv 2603.03657)."""

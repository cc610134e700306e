"""UnicBench (arXiv 2512.02790)."""

"""GEdit-Bench (arXiv 2504.17761)."""

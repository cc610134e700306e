"""Keeping a benchmark's cases in order: imports, review, and carrying entries over to a new version."""

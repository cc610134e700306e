"""Decoding and previews. Validation, judging and pages all see pictures through `decode`."""

"""Readers of benchmark sources. Each yields plain `CaseRecord`s."""

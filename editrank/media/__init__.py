"""Decoding pictures and videos, and making their previews.

Validation, judging and pages all get their pixels here, so the judge sees what a visitor sees.
"""

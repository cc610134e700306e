"""Talking to a site over HTTP: downloading its benchmarks, and submitting outputs to it."""

"""Thin stand-ins for released functions and classes that were replaced outright. Only the table refers to them."""

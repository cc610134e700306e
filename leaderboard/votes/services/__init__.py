"""Offering pairs, taking votes, counting them, and running studies."""

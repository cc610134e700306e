"""Challenges: their rules, their teams, and the final results on the hidden split."""

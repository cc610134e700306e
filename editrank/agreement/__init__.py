"""Measuring a judge: how far it agrees with raters, and how it stands up to probes that need no ratings.

`readers` turns files into a `sets.RatedSet`. `report` compares a judge's scores with that set, `probes` tests the
judge without ratings, and `card` holds the entries in which both results are kept.
"""

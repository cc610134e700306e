"""Measuring a judge: how far it agrees with raters, and how it stands up to probes that need no ratings.

`readers` turns files into a `sets.RatedSet`. `report` compares a judge's scores with that set, and `probes` tests
the judge without ratings. Both results are kept on the judge's card, in `editrank.judges.card`.
"""

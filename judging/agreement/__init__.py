"""How far a judge agrees with raters, and how it stands up to probes that need no ratings."""

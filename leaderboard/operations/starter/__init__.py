"""A small benchmark, made at set-up, so that a new site has something to show and to try."""

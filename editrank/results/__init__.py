"""A model's result, with its intervals, ranks and comparisons, and these as tables, LaTeX and a report."""

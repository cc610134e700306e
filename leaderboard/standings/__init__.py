"""From verdicts to what a board shows: results, intervals, ranks, comparisons and exports."""

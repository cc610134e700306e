"""From scores to intervals, ranges of ranks and paired comparisons."""

"""UniEditBench (arXiv 2604.15871), for pictures and for video."""

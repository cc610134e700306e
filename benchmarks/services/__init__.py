"""What can be done to benchmarks, versions and assets. Pages, commands and the admin all call these functions."""

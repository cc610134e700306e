"""The admin's pages for benchmarks and their cases. Importing the modules registers them."""

from benchmarks.admin import benchmarks, cases

__all__ = ["benchmarks", "cases"]

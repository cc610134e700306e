"""The admin's pages for benchmarks and their cases. Importing the modules registers them."""

from benchmarks.admin import benchmarks, cases, records
from benchmarks.admin.base import ReadOnlyAdmin

__all__ = ["ReadOnlyAdmin", "benchmarks", "cases", "records"]

"""A benchmark's cases, and reading them from a folder or a download.

`sources` is the way in. It hands a folder of anyone's to `folder`, and a published benchmark's to its importer, which
builds on `snapshot`. Both give the `records` that a site stores. `benchmark` holds the same cases in memory.
"""

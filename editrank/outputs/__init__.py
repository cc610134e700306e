"""Check an upload: from an archive or a folder to a report of its matched, missing and unreadable outputs.

1. `bundles` opens the upload as a list of files, with `zips` and `tars`.
2. `matching` pairs those files with the outputs that the benchmark expects, by their paths.
3. `check` decodes each matched file, and returns the `report`.

Nothing here uses Django, so `editrank submit` runs the same check before it sends anything.
"""

"""Check an upload: from an archive or a folder to a report of its matched, missing and unreadable outputs.

1. `archives` opens the upload as a list of files, which `bundles` defines and limits.
2. `matching` pairs those files with the outputs that the benchmark expects, by their `paths` or by JSON `lists`.
3. `check` decodes each matched file, adds its `flags`, and returns the `report`.
4. `runs` adds what `editrank run` has recorded, and `several` checks several paths as one.

Nothing here uses Django, so `editrank submit` runs the same check before it sends anything.
"""

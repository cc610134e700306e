"""The published benchmarks, each in a folder: its protocol, importer, authors' method and published rows."""

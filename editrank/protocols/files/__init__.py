"""A protocol as a file, `protocol.yaml`. docs/benchmark-owners/protocols.md describes the format.

`schema` parses the YAML, remembers the line of each value, and checks the keys and their types. `reading` then builds
the `Protocol`, and checks that its parts fit together. `writing` does the reverse, for any protocol.
"""

PROTOCOL_FILE = "protocol.yaml"
SUFFIXES = (".yaml", ".yml")

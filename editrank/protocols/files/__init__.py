"""A protocol as a file, `protocol.yaml`. docs/benchmark-owners/protocols.md describes the format.

1. `document` parses the YAML, and remembers the line of each value.
2. `schema` checks the keys and their types.
3. `reading` builds the `Protocol`, and checks that its parts fit together.

`writing` does the reverse, for any protocol.
"""

PROTOCOL_FILE = "protocol.yaml"
SUFFIXES = (".yaml", ".yml")

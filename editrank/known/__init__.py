"""The published benchmarks. Each is one folder, which `editrank.discovery` finds, so adding a folder adds one.

- `protocol.py` lists its protocols as `PROTOCOLS`. It is loaded on every start, so it imports only `protocols`.
- `importer.py` has its `IMPORTER`, which takes the folder's name, and lists what its paper reports as `PAPERS`.
- `method.py` asks a judge as the authors' script does. Its `SCRIPTS` are by the protocol's key. It may be absent.
- A CSV file holds the paper's rows in one language: `model`, `judge`, `overall`, each dimension, and any `subset`.
"""

"""The hash behind fingerprints, version digests and cache keys. Stored values depend on it, so it must not change."""

import hashlib
import json


def digest(value: object) -> str:
    """Return the SHA-256 of a JSON value, whatever the order of its keys."""
    canonical = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()

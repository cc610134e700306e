"""How well a stored version's protocol fits its cases."""

from benchmarks.models import Version
from editrank.protocols import fit


def unused_parts(version: Version) -> list[str]:
    """Return a sentence for each part of the protocol that no case uses, and each picture that no question sees."""
    return fit.unused_parts(version.protocol, [(case.extras, case.details) for case in version.all_cases()])

import json
from pathlib import Path

from tests.compatibility import hashes, recorded

#: Fingerprints that a correction has changed on purpose, under the reason for it. Their old boards stay as they are.
CORRECTIONS = json.loads(Path(__file__).with_name("corrected_fingerprints.json").read_text())


def test_fingerprints_change_only_through_a_listed_correction(release, tmp_path):
    expected = recorded(release, "hashes")["fingerprints"]
    for corrected in CORRECTIONS.values():
        expected |= corrected
    current = hashes.fingerprints(tmp_path)
    assert {judge: current.get(judge) for judge in expected} == expected


def test_verdict_keys_never_change(release):
    assert hashes.verdict_keys().items() >= recorded(release, "hashes")["verdict_keys"].items()


def test_version_digests_never_change(release, site):
    assert hashes.version_digests() == recorded(release, "hashes")["version_digests"]

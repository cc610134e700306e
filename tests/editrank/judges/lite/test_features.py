import torch

from editrank.judges.lite.features import _RecentEncodings


def test_the_encoding_that_was_used_longest_ago_is_dropped():
    recent = _RecentEncodings(2, None)
    for key in ("cat", "dog", "cat", "fish"):
        recent.remembered(key, lambda: {"meaning": torch.zeros(1)})

    assert list(recent.kept) == ["cat", "fish"]

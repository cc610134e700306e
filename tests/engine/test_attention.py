import pytest
import torch

from judging.backends.vlm import attention

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def by_the_book(queries, keys, values):
    keys, values = (one.repeat_interleave(2, dim=0) for one in (keys, values))
    allowed = torch.ones(queries.shape[1], keys.shape[1], dtype=torch.bool).tril(keys.shape[1] - queries.shape[1])
    return (queries @ keys.mT / 4).masked_fill(~allowed, -torch.inf).softmax(dim=-1) @ values


@pytest.mark.parametrize(("new", "earlier"), [(1, 0), (1, 9), (7, 0), (7, 30), (12, 5)])
@pytest.mark.parametrize("path", ["chosen", "grouped", "a copy for each head"])
@pytest.mark.filterwarnings("ignore::UserWarning")  # on a CPU, torch says that it has no fused kernel
def test_every_path_gives_plain_causal_attention(monkeypatch, new, earlier, path):
    monkeypatch.setattr(attention, "CPU_QUERIES", 3)
    torch.manual_seed(0)
    inputs = torch.randn(4, new, 16), *torch.randn(2, 2, earlier + new, 16)
    on_device = [one.to(DEVICE) for one in inputs]
    if path == "chosen":
        found = attention.attend(*on_device, 0.25)
    else:
        found = attention.attend_fused(*on_device, 0.25, grouped=path == "grouped")
    torch.testing.assert_close(found.cpu(), by_the_book(*inputs), atol=1e-3, rtol=0)


def test_the_mask_of_two_long_videos_takes_no_memory():
    mask = attention.LowerRightMask(46_000, 92_000)
    assert (mask.untyped_storage().nbytes(), mask.seq_len_q, mask.seq_len_kv) == (0, 46_000, 92_000)

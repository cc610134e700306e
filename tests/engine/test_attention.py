import pytest
import torch

from editrank.judges.vlm import attention

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
#: For each prompt, its new tokens and those before them.
PROMPTS = [(1, 0), (1, 9), (7, 0), (7, 300), (140, 5)]


def made(new, earlier):
    """Queries, keys and values as (heads, tokens, width), with numbers that every precision holds exactly."""
    torch.manual_seed(0)
    return [one.bfloat16().float() for one in (torch.randn(4, new, 16), *torch.randn(2, 2, earlier + new, 16))]


def by_the_book(queries, keys, values):
    keys, values = (one.repeat_interleave(2, dim=0) for one in (keys, values))
    allowed = torch.ones(queries.shape[1], keys.shape[1], dtype=torch.bool).tril(keys.shape[1] - queries.shape[1])
    return (queries @ keys.mT / 4).masked_fill(~allowed, -torch.inf).softmax(dim=-1) @ values


def end_to_end(tensors):
    return torch.cat(list(tensors), dim=1).transpose(0, 1).contiguous()


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-3), (torch.float16, 3e-3), (torch.bfloat16, 0.02)])
@pytest.mark.parametrize("sizes", [PROMPTS, [(1, 9), (1, 600), (1, 0)]], ids=["mixed", "one token each"])
def test_prompts_that_attend_together_each_get_plain_causal_attention(monkeypatch, dtype, tolerance, sizes):
    monkeypatch.setattr(attention, "CPU_QUERIES", 3)
    prompts = [made(new, earlier) for new, earlier in sizes]
    inputs = [end_to_end(parts).to(DEVICE, dtype) for parts in zip(*prompts, strict=True)]
    query_lengths = attention.Lengths([new for new, _ in sizes], DEVICE)
    key_lengths = attention.Lengths([new + earlier for new, earlier in sizes], DEVICE)

    found = attention.attend(*inputs, query_lengths, key_lengths, 0.25)

    expected = end_to_end(by_the_book(*prompt) for prompt in prompts)
    torch.testing.assert_close(found.cpu().float(), expected, atol=tolerance, rtol=0)


@pytest.mark.parametrize(("new", "earlier"), PROMPTS)
@pytest.mark.filterwarnings("ignore::UserWarning")  # on a CPU, torch says that it has no fused kernel
def test_a_gpu_without_flash_attention_gets_plain_causal_attention(new, earlier):
    inputs = made(new, earlier)
    found = attention.attend_fused(*(one.to(DEVICE) for one in inputs), 0.25)
    torch.testing.assert_close(found.cpu(), by_the_book(*inputs), atol=1e-3, rtol=0)


def test_the_mask_of_two_long_videos_takes_no_memory():
    mask = attention.LowerRightMask(46_000, 92_000)
    assert mask.untyped_storage().nbytes() == 0
    assert mask.seq_len_q == 46_000
    assert mask.seq_len_kv == 92_000

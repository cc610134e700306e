import pytest
import torch
from torch import nn

from editrank.judges.vlm.loading import AdaptedLinear, use_adapted_linears

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@pytest.mark.parametrize(
    ("settings", "is_replaced"),
    [
        ({"lora_alpha": 4}, True),
        ({"lora_alpha": 12}, True),
        ({"use_rslora": True}, True),
        ({"use_dora": True}, False),
        ({"lora_bias": True}, False),
    ],
)
@pytest.mark.filterwarnings("ignore:`lora_bias=True` was passed")
@torch.no_grad()
def test_an_adapted_model_gives_what_peft_gives(settings, is_replaced):
    peft = pytest.importorskip("peft")
    torch.manual_seed(0)
    base = nn.Sequential(nn.Linear(8, 16), nn.Linear(16, 8, bias=False))
    config = peft.LoraConfig(r=4, target_modules=["0", "1"], **{"init_lora_weights": False} | settings)
    model = peft.get_peft_model(base, config).get_base_model().to(DEVICE).eval()
    values = torch.randn(2, 3, 8, device=DEVICE)
    expected = model(values)

    use_adapted_linears(model)

    assert [isinstance(layer, AdaptedLinear) for layer in model] == [is_replaced] * 2
    torch.testing.assert_close(model(values), expected)

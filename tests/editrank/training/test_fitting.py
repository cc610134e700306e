import numpy as np
import torch

from editrank.agreement.statistics import spearman
from editrank.judges.lite.features import VECTOR_SIZES
from editrank.judges.lite.head import Head
from editrank.training import fitting


def test_the_head_learns_real_scores_and_made_ones_and_survives_its_file(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "NETWORK_STEPS", 300)
    torch.manual_seed(0)
    features = torch.randn(300, 10 + sum(VECTOR_SIZES))
    features[200:, 4:10] += 8  # what marks the made rows
    scores = 2.5 + features[:, :4].tanh() * 2
    scores[200:] = torch.tensor([0, 0, 0, np.nan])
    rows, number = fitting.Rows(features, scores, torch.ones(300)), torch.arange(300)
    real, made = rows.where(number < 150), rows.where(number >= 220)
    head = fitting.fit_head(real, [str(row // 3) for row in range(150)], made, torch.zeros(1), seed=0)
    head.save(tmp_path / "head")
    found = Head.load(tmp_path / "head").scores(features)
    assert torch.allclose(found, head.scores(features), atol=0.01)
    assert min(spearman(found[150:200, column], scores[150:200, column]) for column in range(4)) > 0.9
    assert found[200:220, :3].max() < 0.5

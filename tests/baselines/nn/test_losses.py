import math

import numpy as np
import pytest
import torch
from torch.nn.functional import normalize

from lls48_baselines.data.class_weights import compute_median_weights
from lls48_baselines.nn.losses import sequence_loss, supervised_contrastive_loss


def test_supervised_contrastive_loss_equals_equation_1():
    embeddings = normalize(torch.randn(7, 4))
    groups = [0, 1, 0, 2, 1, 0, 2]
    anchor_losses = []
    for anchor, embedding in enumerate(embeddings):
        weights = {i: math.exp(embedding @ embeddings[i] / 0.1) for i in range(7) if i != anchor}
        positives = [i for i in weights if groups[i] == groups[anchor]]
        log_probabilities = [math.log(weights[i] / sum(weights.values())) for i in positives]
        anchor_losses.append(-np.mean(log_probabilities))
    loss = supervised_contrastive_loss(embeddings, torch.tensor(groups), temperature=0.1)
    assert loss == pytest.approx(np.mean(anchor_losses), rel=1e-5)


def test_sequence_loss_applies_median_frequency_weights():
    targets = torch.eye(3)[[0, 0, 0, 0, 1, 1, 2]]
    weights = compute_median_weights(targets)
    assert weights.tolist() == [0.5, 1, 2]
    logits = torch.tensor([[[0.5, 0.25, 0.25]] * 7]).log()
    loss = sequence_loss(logits, targets[None], is_single_label=True, class_weights=weights)
    assert loss == pytest.approx((2 * math.log(2) + 4 * math.log(4)) / 6)

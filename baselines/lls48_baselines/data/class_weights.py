"""Class weights that compensate a loss for class imbalance."""

from typing import Literal

import torch
from torch import Tensor

from lls48.datasets.catalog import load_cholec_actions
from lls48_baselines.data.labels import FrameLabels

ClassWeighting = Literal["none", "median", "fixed"]
"""`fixed` is the table of Rendezvous on Cholec's triplets, and equals `median` on any others."""

_CHOLEC_INSTRUMENT_WEIGHTS = (0.935, 0.942, 0.935, 1.184, 1.024, 0.980)
_CHOLEC_VERB_WEIGHTS = (0.600, 0.600, 0.600, 0.617, 0.671, 0.802, 0.706, 2.112, 2.692, 0.601)
_CHOLEC_TARGET_WEIGHTS = (
    *(0.498, 0.520, 0.498, 0.514, 2.719, 1.756, 0.585, 1.252),
    *(0.498, 2.430, 0.498, 0.873, 1.361, 0.502, 0.498),
)


def compute_median_weights(targets: Tensor) -> Tensor:
    """Return median-frequency weights: the median class count divided by each class's count.

    A class that never occurs in the `[frames, classes]` targets counts as occurring once.
    """
    counts = targets.sum(0).clamp(min=1)
    return counts.quantile(0.5) / counts


def compute_positive_weights(labels: FrameLabels, weighting: ClassWeighting) -> Tensor:
    """Return the BCE's `pos_weight` for each output of a triplet model. Triplets always get 1."""
    target = labels.target
    if weighting == "none":
        return torch.ones(target.outputs)
    if weighting == "fixed" and target.actions.has_same_triplets(load_cholec_actions()):
        tables = _CHOLEC_INSTRUMENT_WEIGHTS, _CHOLEC_VERB_WEIGHTS, _CHOLEC_TARGET_WEIGHTS
        component_weights = [torch.tensor(table) for table in tables]
    else:
        _, *component_targets = labels.build_targets().split(target.head_sizes, 1)
        component_weights = [compute_median_weights(targets) for targets in component_targets]
    return torch.cat([torch.ones(target.num_classes), *component_weights])

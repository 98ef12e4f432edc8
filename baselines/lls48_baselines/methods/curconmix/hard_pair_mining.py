"""Hard-pair mining: each frame's hard positive and negatives for every epoch of pretraining."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast, override

import numpy as np
import torch
from torch import Tensor

from lls48.schema import Component
from lls48.utils.progress import track_progress
from lls48_baselines.data.labels import FrameLabels
from lls48_baselines.methods.curconmix.pool_search import PoolSearch, choose_candidate_count
from lls48_baselines.recipe import CACHE_KEY, Engine, Stage
from lls48_baselines.stages import Extract
from lls48_baselines.types import IndexArray, NamedTensors


def compute_label_groups(labels: FrameLabels, component: Component) -> IndexArray:
    """Return a group index for each frame, shared by frames with equal label sets in `component`.

    A pair such as `it` compares the set of instruments and the set of targets, not their pairing.
    """
    components = [component] if component == "ivt" else cast(list[Component], list(component))
    multi_hot = np.concatenate([labels.get_component_multi_hot(name) for name in components], 1)
    _, group_indices = np.unique(np.packbits(multi_hot, 1), axis=0, return_inverse=True)
    return group_indices.ravel()


def draw_from_pools(
    pools: Tensor, anchors: Tensor, count: int, generator: torch.Generator
) -> Tensor:
    """Draw without replacement, repeating an exhausted pool. An empty pool gives the anchor."""
    is_padding = pools < 0
    keys = torch.rand(pools.shape, generator=generator, device=pools.device)
    keys.masked_fill_(is_padding, math.inf)
    shuffled_columns = keys.topk(min(count, pools.shape[1]), largest=False).indices
    pool_sizes = (~is_padding).sum(1, keepdim=True)
    indices = torch.arange(count, device=pools.device) % pool_sizes.clamp(min=1)
    draws = pools.gather(1, shuffled_columns.gather(1, indices))
    return draws.where(pool_sizes > 0, anchors[:, None])


def draw_group_members(groups: Tensor, generator: torch.Generator) -> Tensor:
    """Draw another frame of each frame's group uniformly, or the frame itself if it is alone."""
    sorted_groups, order = groups.sort(stable=True)
    starts = torch.searchsorted(sorted_groups, groups)
    sizes = torch.searchsorted(sorted_groups, groups, right=True) - starts
    random_integers = torch.randint(2**62, groups.shape, generator=generator, device=groups.device)
    shifts = 1 + random_integers % (sizes - 1).clamp(min=1)
    indices_in_group = order.argsort() - starts
    return order[starts + (indices_in_group + shifts) % sizes]


def mine_hard_pairs(
    features: Tensor,
    curriculum: Sequence[IndexArray],
    epoch_count: int,
    pool_size: int,
    negative_count: int,
    seed: int,
) -> Tensor:
    """Draw a hard positive and hard negatives for each frame and epoch, on `features.device`.

    Args:
        features: The `[frame_count, num_features]` memory bank, compared by cosine similarity.
        curriculum: Results of `compute_label_groups`. Epoch e uses entry `min(e, last)`.
        epoch_count: Number of epochs, whose draws are independent.
        pool_size: Number of the hardest positives, and of the hardest negatives, to draw from.
        negative_count: Number of negatives for each frame and epoch.
        seed: Seed of the random draws.

    Returns:
        Frame indices on the CPU, int32 `[frame_count, epoch_count, 1 + negative_count]`: the
        positive, then the negatives.
    """
    device = features.device
    frame_count = len(features)
    generator = torch.Generator(device).manual_seed(seed)
    groupings = [torch.tensor(groups, device=device) for groups in curriculum]
    candidate_count = choose_candidate_count(groupings, epoch_count, pool_size, negative_count)
    search = PoolSearch(features, pool_size, candidate_count, generator)
    shape = frame_count, epoch_count, 1 + negative_count
    pairs = torch.empty(shape, dtype=torch.int32, device=device)

    def draw_batch(anchors: Tensor, epochs: range) -> None:
        """Fill `pairs[anchors, epochs]` from one matrix product."""
        last_index = len(groupings) - 1
        batch_groupings = groupings[min(epochs.start, last_index) : epochs.stop]
        pools = list(search.find_pools(anchors, search.draw_candidates(), batch_groupings))
        for index, epoch in enumerate(epochs):
            positive_pools, negative_pools = pools[min(index, len(pools) - 1)]
            positives = draw_from_pools(positive_pools, anchors, 1, generator)
            negatives = draw_from_pools(negative_pools, anchors, negative_count, generator)
            pairs[anchors, epoch] = torch.cat([positives, negatives], 1).int()

    epochs_per_pass = max(epoch_count, 1) if search.is_exact else 1
    with track_progress("Mining hard pairs", frame_count * epoch_count) as advance_progress:
        for first_epoch in range(0, epoch_count, epochs_per_pass):
            # Consecutive frames have similar pools, so they should not share a sample.
            order = torch.randperm(frame_count, generator=generator, device=device)
            for anchors in order.split(search.batch_size):
                draw_batch(anchors, range(first_epoch, first_epoch + epochs_per_pass))
                advance_progress(len(anchors) * epochs_per_pass)

    # A sample can miss a small group. One that fits in the pool needs no similarities.
    if not search.is_exact:
        for epoch in range(epoch_count):
            groups = groupings[min(epoch, len(groupings) - 1)]
            fits_in_pool = groups.bincount()[groups] - 1 <= pool_size
            members = draw_group_members(groups, generator)
            pairs[fits_in_pool, epoch, 0] = members[fits_in_pool].int()
    return pairs.cpu()


@dataclass(frozen=True, kw_only=True)
class MineHardPairs(Stage):
    """Outputs the `pairs` of all epochs in advance, since pretraining never changes the bank."""

    kind = "DrawPairs"

    bank: Extract
    labels: FrameLabels
    curriculum: tuple[Component, ...]
    epoch_count: int = field(metadata={CACHE_KEY: "epochs"})
    pool_size: int = field(metadata={CACHE_KEY: "pool"})
    negative_count: int = field(metadata={CACHE_KEY: "negatives"})

    @override
    def run(self, engine: Engine) -> NamedTensors:
        pairs = mine_hard_pairs(
            features=engine.output(self.bank)["features"].to(engine.device),
            curriculum=[compute_label_groups(self.labels, name) for name in self.curriculum],
            epoch_count=self.epoch_count,
            pool_size=self.pool_size,
            negative_count=self.negative_count,
            seed=torch.initial_seed(),
        )
        return {"pairs": pairs}

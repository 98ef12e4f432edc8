"""Find the hard pools: the least similar frames with an anchor's labels, and the most without.

Exact pools need the similarity of every pair of frames, which takes minutes on a CPU. There, a
large bank is searched through a uniform sample of candidates, drawn again for each epoch. The 128
hardest frames of a 1/8 sample are a uniform sample of the R hardest frames of the bank, where R has
a mean of about 1,024 and a standard deviation of 8%. R depends on ranks alone, so the mean recall
is 97% for any features.
"""

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from lls48.utils.parallel import map_in_order

MAX_EXACT_FRAME_COUNT = 16_384
"""Banks of up to this many frames are never sampled."""
MIN_SAMPLED_POOL_SIZE = 128
"""Expected number of a pool's frames in a sample. Recall is about 1 - 0.4 / sqrt(this)."""
SIMILARITIES_PER_BATCH = 2**23
MIN_BATCH_SIZE = 256
"""A matrix product with fewer anchors is limited by reading the bank."""
PARTITION_ROW_COUNT = 64
"""Rows that one thread partitions at a time."""


def choose_candidate_count(
    curriculum: Sequence[Tensor], epoch_count: int, pool_size: int, negative_count: int
) -> int:
    """Return the number of frames to compare with each anchor: all of them for exact pools."""
    frame_count = len(curriculum[0])
    if not curriculum[0].is_cpu or frame_count <= MAX_EXACT_FRAME_COUNT:
        return frame_count
    sampled_pool_size = max(MIN_SAMPLED_POOL_SIZE, negative_count)
    sample_size = math.ceil(frame_count * sampled_pool_size / pool_size)
    # Each epoch needs its own sample, whereas exact pools share one matrix product.
    saves_work = epoch_count * sample_size < frame_count
    largest_group_size = max(int(groups.bincount().max()) for groups in curriculum)
    has_enough_negatives = frame_count - largest_group_size >= 2 * pool_size
    return sample_size if saves_work and has_enough_negatives else frame_count


def partition_top(scores: Tensor, count: int, *, largest: bool) -> tuple[Tensor, Tensor]:
    """Return an unsorted `scores.topk`. On a CPU, NumPy's SIMD partition is twice as fast."""
    if not scores.is_cpu:
        return scores.topk(count, largest=largest, sorted=False)

    def partition_rows(rows: Tensor) -> Tensor:
        columns = rows.numpy().argpartition(-count if largest else count - 1)
        return torch.from_numpy((columns[:, -count:] if largest else columns[:, :count]).copy())

    columns = torch.cat(list(map_in_order(partition_rows, scores.split(PARTITION_ROW_COUNT))))
    return scores.gather(1, columns), columns


def select_top(scores: Tensor, count: int, *, largest: bool) -> tuple[Tensor, Tensor]:
    """Return the values and columns of `scores.topk`, unsorted, after pruning most columns."""
    column_count = scores.shape[1]
    bucket_size = math.isqrt(column_count // count)
    if bucket_size < 3:
        return partition_top(scores, min(count, column_count), largest=largest)

    # The top scores lie in the `count` buckets with the top extremes, or after the last bucket.
    bucket_count = column_count // bucket_size
    bucketed_count = bucket_count * bucket_size
    buckets = scores[:, :bucketed_count].unflatten(1, (bucket_size, bucket_count))
    extremes = buckets.amax(1) if largest else buckets.amin(1)
    _, top_buckets = partition_top(extremes, count, largest=largest)
    offsets = torch.arange(0, bucketed_count, bucket_count, device=scores.device)
    top_columns = (offsets[:, None] + top_buckets[:, None, :]).flatten(1)
    last_columns = torch.arange(bucketed_count, column_count, device=scores.device)
    columns = torch.cat([top_columns, last_columns.expand(len(scores), -1)], 1)
    values, indices = partition_top(scores.gather(1, columns), count, largest=largest)
    return values, columns.gather(1, indices)


class PoolSearch:
    """Finds pools among `candidate_count` frames of the bank, sampled again for each batch."""

    def __init__(
        self, features: Tensor, pool_size: int, candidate_count: int, generator: torch.Generator
    ) -> None:
        self.features = features.float()
        self.inverse_norms = 1 / self.features.norm(dim=1).clamp(min=1e-12)
        self.generator = generator
        self.candidate_count = candidate_count
        self.is_exact = candidate_count == len(features)
        self.pool_size = round(pool_size * candidate_count / len(features))
        batch_size = max(MIN_BATCH_SIZE, SIMILARITIES_PER_BATCH // candidate_count)
        self.batch_size = min(batch_size, len(features))
        self._buffers = self.features.new_empty(2, self.batch_size, candidate_count)

    def draw_candidates(self) -> Tensor:
        """Return the frame indices of a uniform sample, or of the whole bank in order."""
        frame_count = len(self.features)
        device = self.features.device
        if self.is_exact:
            return torch.arange(frame_count, device=device)
        permutation = torch.randperm(frame_count, generator=self.generator, device=device)
        return permutation[: self.candidate_count]

    def find_pools(
        self, anchors: Tensor, candidates: Tensor, curriculum: Sequence[Tensor]
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield the positive and negative pools of each grouping: frame indices, padded with -1."""
        cosines = self._buffers[0, : len(anchors)]
        scores = self._buffers[1, : len(anchors)]
        unit_anchors = self.features[anchors] * self.inverse_norms[anchors, None]
        bank = self.features if self.is_exact else self.features.index_select(0, candidates)
        torch.mm(unit_anchors, bank.T, out=cosines)
        cosines *= self.inverse_norms[candidates]

        # Subtracting 3 within the anchor's group is several times faster than masking on a CPU.
        # Positives then score in [-4, -2], the anchor -1.5, and negatives in [-1, 1].
        cosines.masked_fill_(anchors[:, None] == candidates, 1.5)
        for groups in curriculum:
            float_groups = groups.float()
            scores.copy_(float_groups[candidates]).eq_(float_groups[anchors, None])
            torch.add(cosines, scores, alpha=-3, out=scores)
            values, columns = select_top(scores, self.pool_size, largest=False)
            positive_pools = candidates[columns].masked_fill_(values > -1.75, -1)
            values, columns = select_top(scores, self.pool_size, largest=True)
            negative_pools = candidates[columns].masked_fill_(values < -1.25, -1)
            yield positive_pools, negative_pools

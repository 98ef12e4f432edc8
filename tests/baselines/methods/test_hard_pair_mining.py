"""Hard-pair mining, against fully sorted float64 cosine matrices."""

import numpy as np
import pytest
import torch

from lls48_baselines.methods.curconmix import pool_search
from lls48_baselines.methods.curconmix.hard_pair_mining import mine_hard_pairs
from lls48_baselines.methods.curconmix.pool_search import choose_candidate_count, select_top

COSINE_TOLERANCE = 1e-6


@pytest.fixture
def sample_small_banks(monkeypatch):
    monkeypatch.setattr(pool_search, "MAX_EXACT_FRAME_COUNT", 0)


def generate_groups(frame_count, *group_counts):
    """Return independent groupings, so the curriculum is not nested."""
    rng = np.random.default_rng(0)
    return [rng.integers(group_count, size=frame_count) for group_count in group_counts]


def compute_cosines(features, anchors=slice(None)):
    vectors = features.double().numpy()
    vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return vectors[anchors] @ vectors.T


def sort_by_hardness(cosines, groups, anchor):
    """Return all positives and all negatives of `anchor`, hardest first."""
    order = cosines.argsort()
    order = order[order != anchor]
    is_same_group = groups[order] == groups[anchor]
    return order[is_same_group], order[~is_same_group][::-1]


def assert_drawn_from_pool(draws, pool, eligible_frames, hardness, anchor):
    """Check one epoch's draws, allowing any frame that ties with the easiest of `pool`."""
    if not len(pool):
        assert (draws == anchor).all()
        return
    assert set(draws) <= set(eligible_frames)
    assert hardness[draws].min() >= hardness[pool[-1]] - COSINE_TOLERANCE
    assert len(set(draws)) == min(len(draws), len(pool))
    assert (draws == np.resize(draws[: len(pool)], len(draws))).all()


def assert_uniform(counts):
    """Check that the chi-squared statistic is at most five standard deviations above its mean."""
    statistic = ((counts - counts.mean()) ** 2 / counts.mean()).sum()
    degrees_of_freedom = counts.size - 1
    assert statistic < degrees_of_freedom + 5 * np.sqrt(2 * degrees_of_freedom)


@pytest.mark.parametrize("largest", [True, False])
@pytest.mark.parametrize("column_count", [1, 5, 44, 45, 47, 80, 503])
def test_select_top_equals_a_full_sort(device, column_count, largest):
    scores = torch.randint(100, (200, column_count)).float()
    values, columns = select_top(scores.to(device), 5, largest=largest)
    expected = scores.sort(descending=largest).values[:, :5]
    assert torch.equal(values.cpu().sort(descending=largest).values, expected)
    assert torch.equal(scores.gather(1, columns.cpu()), values.cpu())
    assert (columns.sort().values.diff() > 0).all()


@pytest.mark.parametrize("feature_kind", ["gaussian", "large_mean", "ties", "collinear"])
@pytest.mark.parametrize(
    ("frame_count", "pool_size"), [(1, 4), (2, 1), (9, 1024), (61, 3), (61, 20), (271, 8)]
)
def test_draws_come_from_the_exact_pools(device, monkeypatch, feature_kind, frame_count, pool_size):
    monkeypatch.setattr(pool_search, "SIMILARITIES_PER_BATCH", 1)
    features = torch.randn(frame_count, 8)
    if feature_kind == "large_mean":
        features += 3
    elif feature_kind == "ties":
        features = features[torch.randint(frame_count // 8 + 1, (frame_count,))]
        features[::5] = 0
    elif feature_kind == "collinear":
        features = features[:, :1].expand(-1, 8)
    features = features * 10 ** (4 * torch.rand(frame_count, 1) - 2)
    curriculum = generate_groups(frame_count, 1, 2, 9)
    curriculum[2][0] = 99

    pairs = mine_hard_pairs(features.to(device), curriculum, 4, pool_size, 6, seed=0)

    assert pairs.shape == (frame_count, 4, 7)
    assert pairs.dtype == torch.int32
    assert pairs.is_cpu
    for anchor, cosines in enumerate(compute_cosines(features)):
        for draws, groups in zip(pairs[anchor].numpy(), [*curriculum, curriculum[2]], strict=True):
            positives, negatives = sort_by_hardness(cosines, groups, anchor)
            assert_drawn_from_pool(draws[:1], positives[:pool_size], positives, -cosines, anchor)
            assert_drawn_from_pool(draws[1:], negatives[:pool_size], negatives, cosines, anchor)


@pytest.mark.parametrize("epoch_count", [0, 1])
def test_curriculum_entries_beyond_the_last_epoch_are_unused(device, epoch_count):
    curriculum = [np.arange(6) // 2, np.arange(6)]
    pairs = mine_hard_pairs(torch.randn(6, 4, device=device), curriculum, epoch_count, 4, 2, seed=0)
    assert pairs[:, :, 0].T.tolist() == [[1, 0, 3, 2, 5, 4]] * epoch_count


def test_every_column_is_uniform_over_the_exact_pool(device):
    features = torch.randn(60, 8)
    groups = np.arange(60) % 3
    pairs = mine_hard_pairs(features.to(device), [groups], 300, 10, 4, seed=0).numpy()
    counts = np.zeros((60, 5, 10))
    for anchor, cosines in enumerate(compute_cosines(features)):
        positives, negatives = sort_by_hardness(cosines, groups, anchor)
        pools = np.stack([positives[:10], *[negatives[:10]] * 4])
        counts[anchor] = (pairs[anchor, :, :, None] == pools).sum(0)
    assert (counts.sum(2) == 300).all()
    assert_uniform(counts)
    assert_uniform(counts.sum(0))


@pytest.mark.parametrize("pool_size", [8, 400])
def test_draws_depend_only_on_the_seed(device, sample_small_banks, pool_size):
    features = torch.randn(1000, 4, device=device)
    curriculum = generate_groups(1000, 9)
    first, repeated, reseeded = (
        mine_hard_pairs(features, curriculum, 1, pool_size, 4, seed) for seed in (1, 1, 2**64 - 1)
    )
    assert torch.equal(first, repeated)
    assert not torch.equal(first, reseeded)


@pytest.mark.parametrize(
    ("frame_count", "other_count", "epoch_count", "pool_size", "negative_count", "expected"),
    [
        pytest.param(72_000, 36_000, 3, 1024, 126, 9000, id="default"),
        pytest.param(72_000, 36_000, 3, 1024, 256, 18_000, id="many_negatives"),
        pytest.param(16_384, 8000, 3, 1024, 126, 16_384, id="small_bank"),
        pytest.param(72_000, 36_000, 8, 1024, 126, 72_000, id="many_epochs"),
        pytest.param(72_000, 36_000, 1, 100, 10, 72_000, id="small_pool"),
        pytest.param(72_000, 2047, 3, 1024, 126, 72_000, id="dominant_group"),
    ],
)
def test_only_a_large_bank_on_the_cpu_is_sampled(
    device, frame_count, other_count, epoch_count, pool_size, negative_count, expected
):
    indices = torch.arange(frame_count, device=device)
    curriculum = [indices, (indices < other_count).long()]
    candidate_count = choose_candidate_count(curriculum, epoch_count, pool_size, negative_count)
    assert candidate_count == (expected if device.type == "cpu" else frame_count)


@pytest.mark.slow
def test_sampled_draws_cover_the_exact_pools_uniformly(sample_small_banks, monkeypatch):
    monkeypatch.setattr(pool_search, "SIMILARITIES_PER_BATCH", 1)
    frame_count = 5000
    pool_size = 1024
    negative_count = 126
    curriculum = generate_groups(frame_count, 3, 2)
    features = torch.randn(frame_count, 8) + 3 + torch.randn(3, 8)[curriculum[0]]
    features[1::10] = features[::10]
    pairs = mine_hard_pairs(features, curriculum, 3, pool_size, negative_count, seed=0).numpy()

    ranks = np.empty((600, 3, 1 + negative_count), int)
    for anchor, cosines in enumerate(compute_cosines(features, slice(600))):
        for epoch, groups in enumerate([*curriculum, curriculum[1]]):
            positives, negatives = sort_by_hardness(cosines, groups, anchor)
            draws = pairs[anchor, epoch]
            assert draws[0] in positives
            assert (groups[draws[1:]] != groups[anchor]).all()
            assert len(set(draws[1:])) == negative_count
            frame_ranks = np.empty(frame_count, int)
            frame_ranks[positives] = np.arange(len(positives))
            frame_ranks[negatives] = np.arange(len(negatives))
            ranks[anchor, epoch] = frame_ranks[draws]

    for draw_ranks in ranks[:, :, 0], ranks[:, :, 1], ranks[:, :, 1:]:
        assert 0.95 < (draw_ranks < pool_size).mean() < 0.99
        fractions = np.bincount(draw_ranks.ravel() // (pool_size // 4))[:4] / draw_ranks.size
        np.testing.assert_allclose(fractions, [0.25, 0.25, 0.25, 0.22], atol=0.04)
    # Two epochs with one grouping share as many negatives as independent draws would.
    overlap = np.mean([len(set(draws[1, 1:]) & set(draws[2, 1:])) for draws in pairs])
    assert overlap == pytest.approx(negative_count**2 / pool_size, rel=0.2)


def test_sampling_draws_uniformly_from_groups_that_fit_in_the_pool(sample_small_banks):
    order = np.random.default_rng(0).permutation(3001)
    groups, indices_in_group = np.divmod(order, 5)
    positives = mine_hard_pairs(torch.randn(3001, 4), [groups], 2, 1024, 4, seed=0)[:, :, 0].numpy()
    assert (groups[positives] == groups[:, None]).all()
    shifts = (indices_in_group[positives] - indices_in_group[:, None]) % 5
    counts = np.bincount(shifts[order < 3000].ravel(), minlength=5)
    assert counts[0] == 0
    assert_uniform(counts[1:])

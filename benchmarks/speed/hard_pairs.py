"""Hard-pair mining on a CPU: python -m benchmarks.speed.hard_pairs [DATASET]

Without an argument, time a synthetic bank of CholecT45's size beside the reference pipeline.
With a triplet dataset, measure recall on the ResNet-18 features of its frames.
"""

import itertools
import resource
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import timm
import torch
from torch import Tensor
from torch.nn.functional import normalize

import lls48
from benchmarks.reference import training_pipeline
from benchmarks.reference.training_pipeline import NEGATIVE_COUNT, POOL_SIZE
from benchmarks.support.timing import print_speedup
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.data.labels import FrameLabels
from lls48_baselines.methods.curconmix.hard_pair_mining import compute_label_groups, mine_hard_pairs
from lls48_baselines.methods.curconmix.pool_search import PoolSearch, choose_candidate_count

FRAME_COUNT = 72_000
WIDTH = 1024
VIDEO_LENGTH = 2000
EPOCH_COUNT = 3
REFERENCE_ANCHOR_COUNT = 4096
RECALL_ANCHOR_COUNT = 1024
RECALL_BATCH_SIZE = 32


def generate_bank() -> tuple[Tensor, list[np.ndarray]]:
    """Return features with a large mean, video and label clusters and duplicates, and groups."""
    rng = np.random.default_rng(0)
    curriculum = [np.minimum(rng.zipf(1.3, FRAME_COUNT), limit) for limit in (100, 400, 900)]
    mean = 4.5 * torch.randn(WIDTH)
    label_centres = 0.5 * torch.randn(101, WIDTH)
    features = torch.randn(FRAME_COUNT, WIDTH)
    video_groups = curriculum[0].reshape(-1, VIDEO_LENGTH)
    for video, groups in zip(features.split(VIDEO_LENGTH), video_groups, strict=True):
        video += mean + torch.randn(WIDTH) + label_centres[groups]
        video[1::20] = video[::20]
    return features, curriculum


def compute_hardness(
    cosines: Tensor, anchors: Tensor, groups: Tensor, pool_size: int
) -> dict[str, tuple[Tensor, Tensor]]:
    """Return each frame's hardness and the exact pools' thresholds, where pools omit frames."""
    is_same_group = groups[anchors, None] == groups
    positive = (-cosines).masked_fill(~is_same_group, -torch.inf)
    positive[torch.arange(len(anchors)), anchors] = -torch.inf
    negative = cosines.masked_fill(is_same_group, -torch.inf)
    return {
        kind: (hardness, hardness.topk(pool_size + 1).values[:, -2:])
        for kind, hardness in (("positives", positive), ("negatives", negative))
    }


def report_recall(
    description: str,
    features: Tensor,
    curriculum: Sequence[np.ndarray],
    pool_size: int,
    negative_count: int,
    pairs: Tensor | None = None,
) -> None:
    """Print the share of an exact pool's frames among the candidates that the search selects.

    Pools that hold every eligible frame are left out. Frames that tie with the easiest frame of
    an exact pool are interchangeable. `pairs` adds the share of its draws in the exact pools.
    """
    generator = torch.Generator().manual_seed(1)
    stages = [torch.from_numpy(groups) for groups in curriculum]
    candidate_count = choose_candidate_count(stages, EPOCH_COUNT, pool_size, negative_count)
    search = PoolSearch(features, pool_size, candidate_count, generator)
    unit_features = normalize(features)
    recalls = {"positives": [], "negatives": []}
    hits = {"positives": [], "negatives": []}
    all_anchors = torch.randperm(len(features), generator=generator)[:RECALL_ANCHOR_COUNT]
    for anchors in all_anchors.split(RECALL_BATCH_SIZE):
        cosines = unit_features[anchors] @ unit_features.T
        candidates = search.draw_candidates()
        for epoch, pools in enumerate(search.find_pools(anchors, candidates, stages)):
            exact = compute_hardness(cosines, anchors, stages[epoch], pool_size)
            for kind, pool, columns in zip(exact, pools, (slice(1), slice(1, None)), strict=True):
                hardness, thresholds = exact[kind]
                is_selective = thresholds[:, 1].isfinite()
                is_in_pool = hardness >= thresholds[:, :1]
                found_counts = (is_in_pool.gather(1, pool.clamp(min=0)) & (pool >= 0)).sum(1)
                expected_counts = is_in_pool[:, candidates].sum(1).clamp(max=pool_size)
                recalls[kind].append((found_counts / expected_counts)[is_selective])
                if pairs is not None:
                    draws = pairs[anchors, epoch, columns].long()
                    hits[kind].append(is_in_pool.gather(1, draws)[is_selective].float())

    print(f"{description}, pool {pool_size:,}, {candidate_count:,} candidates for each anchor")
    for kind, batches in recalls.items():
        recall = torch.cat(batches)
        line = f"  {kind}: recall {recall.mean():.1%} over {len(recall):,} pools"
        line += f", 5th percentile {recall.quantile(0.05):.1%}"
        if pairs is not None:
            line += f"; {torch.cat(hits[kind]).mean():.1%} of the timed draws in the exact pool"
        print(line, flush=True)


def time_reference(features: Tensor, curriculum: Sequence[np.ndarray]) -> float:
    """Return the reference's seconds for the whole bank, scaled from its first anchors."""
    rng = np.random.default_rng(0)
    unit_features = normalize(features)
    start_time = time.perf_counter()
    matrix = training_pipeline.compute_similarity_rows(unit_features, REFERENCE_ANCHOR_COUNT)
    for groups, anchor in itertools.product(curriculum, range(REFERENCE_ANCHOR_COUNT)):
        training_pipeline.sample_hard_pairs(matrix, groups, anchor, rng)
    return (time.perf_counter() - start_time) * FRAME_COUNT / REFERENCE_ANCHOR_COUNT


def benchmark_synthetic_bank() -> None:
    features, curriculum = generate_bank()
    start_time = time.perf_counter()
    pairs = mine_hard_pairs(features, curriculum, EPOCH_COUNT, POOL_SIZE, NEGATIVE_COUNT, seed=0)
    seconds = time.perf_counter() - start_time
    # Read before the reference and the exact pools raise it.
    peak_gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9

    matrix_gigabytes = 4 * FRAME_COUNT**2 / 1e9
    work = f"hard pairs for {FRAME_COUNT:,} frames, {EPOCH_COUNT} epochs"
    remark = f", process peak {peak_gigabytes:.2f} GB against a matrix of {matrix_gigabytes:.1f} GB"
    print_speedup(work, "the reference", time_reference(features, curriculum), seconds, remark)
    report_recall("synthetic features", features, curriculum, POOL_SIZE, NEGATIVE_COUNT, pairs)


@torch.inference_mode()
def extract_features(dataset: lls48.Dataset) -> Tensor:
    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    frames = FrameSequence(dataset, 224)
    mean = torch.from_numpy(training_pipeline.MEAN * 255)
    deviation = torch.from_numpy(training_pipeline.STD * 255)
    batches = np.array_split(np.arange(len(frames)), len(frames) // 32 + 1)
    images = ((frames.load_images(rows) - mean) / deviation for rows in batches)
    return torch.cat([model(batch.permute(0, 3, 1, 2)) for batch in images])


def benchmark_dataset(dataset_directory: Path) -> None:
    dataset = lls48.open_dataset(dataset_directory)
    features = extract_features(dataset)
    curriculum = [compute_label_groups(FrameLabels(dataset), stage) for stage in ("t", "it", "ivt")]
    scale = len(features) / FRAME_COUNT
    sizes = round(POOL_SIZE * scale), round(NEGATIVE_COUNT * scale)
    report_recall(f"{len(features):,} real frames", features, curriculum, *sizes)

    # Interpolating between consecutive frames gives a bank that is large enough to be sampled.
    positions = torch.arange(FRAME_COUNT) * (len(features) - 1) / FRAME_COUNT
    rows = positions.long()
    features = features[rows].lerp(features[rows + 1], positions.frac()[:, None])
    curriculum = [groups[rows.numpy()] for groups in curriculum]
    report_recall(
        f"interpolated to {FRAME_COUNT:,}", features, curriculum, POOL_SIZE, NEGATIVE_COUNT
    )


if __name__ == "__main__":
    torch.manual_seed(0)
    if len(sys.argv) > 1:
        benchmark_dataset(Path(sys.argv[1]))
    else:
        benchmark_synthetic_bank()

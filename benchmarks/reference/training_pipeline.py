"""The reference pipeline: CurConMix trained the way that its authors describe.

Each sample decodes a full-size PNG and is augmented in up to four worker processes, the model runs
eagerly (in mixed precision on CUDA only), and hard pairs come from a stored similarity matrix.
Unlike the original it steps on every batch, so that both sides train on equally many images.
"""

import itertools
import time
from pathlib import Path

import cv2
import numpy as np
import timm
import torch

from lls48.utils.parallel import get_cpu_count

MEAN = np.float32([0.485, 0.456, 0.406])
STD = np.float32([0.229, 0.224, 0.225])
POOL_SIZE = 1024
NEGATIVE_COUNT = 126


class ImageFileDataset(torch.utils.data.Dataset):
    def __init__(self, paths: list[Path], num_classes: int = 266, size: int = 224) -> None:
        self.paths = paths
        self.num_classes = num_classes
        self.size = size

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, row: int) -> tuple[torch.Tensor, torch.Tensor]:
        rng = np.random.default_rng()
        size = (self.size, self.size)
        image = cv2.resize(cv2.cvtColor(cv2.imread(self.paths[row]), cv2.COLOR_BGR2RGB), size)
        if rng.random() < 0.5:
            image = cv2.flip(image, 1)
        if rng.random() < 0.5:
            center = (self.size / 2, self.size / 2)
            matrix = cv2.getRotationMatrix2D(center, rng.uniform(-45, 45), rng.uniform(0.9, 1.1))
            matrix[:, 2] += rng.uniform(-0.0625, 0.0625, 2) * size
            image = cv2.warpAffine(image, matrix, size, borderMode=cv2.BORDER_REFLECT_101)
        if rng.random() < 0.5:
            hsv = cv2.cvtColor(image, cv2.COLOR_RGB2HSV) + rng.integers(-5, 6, 3, np.int16)
            hsv[..., 0] %= 180
            image = cv2.cvtColor(hsv.clip(0, 255).astype(np.uint8), cv2.COLOR_HSV2RGB)
        if rng.random() < 0.5:
            image = (image + rng.normal(0, rng.uniform(10, 50) ** 0.5, image.shape)).clip(0, 255)
        pixels = (image.astype(np.float32) / 255 - MEAN) / STD
        return torch.from_numpy(pixels).permute(2, 0, 1), torch.zeros(self.num_classes)


def measure_seconds_per_image(
    paths: list[Path], backbone: str, batch_size: int, warmup_step_count: int, timed_step_count: int
) -> float:
    """Train with input mixup, and time the steps after the warm-up."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    frames = ImageFileDataset(
        list(
            itertools.islice(
                itertools.cycle(paths), batch_size * (warmup_step_count + timed_step_count)
            )
        )
    )
    loader = torch.utils.data.DataLoader(
        frames,
        batch_size,
        shuffle=True,
        num_workers=min(4, get_cpu_count()),
        pin_memory=device == "cuda",
    )
    model = timm.create_model(backbone, num_classes=frames.num_classes).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), 2e-4, weight_decay=1e-6)
    scaler = torch.amp.GradScaler(device, enabled=device == "cuda")
    for step, (images, targets) in enumerate(loader):
        if step == warmup_step_count:
            start_time = time.perf_counter()
        images, targets = images.to(device), targets.to(device)
        mixup_lambda = np.random.default_rng().beta(0.4, 0.4)
        permutation = torch.randperm(batch_size)
        with torch.autocast(device, enabled=device == "cuda"):
            loss = torch.nn.functional.binary_cross_entropy_with_logits(
                model(mixup_lambda * images + (1 - mixup_lambda) * images[permutation]),
                mixup_lambda * targets + (1 - mixup_lambda) * targets[permutation],
                reduction="sum",
            )
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        loss.item()
    return (time.perf_counter() - start_time) / (timed_step_count * batch_size)


def compute_similarity_rows(unit_features: torch.Tensor, anchor_count: int) -> np.ndarray:
    """Return the first rows of the matrix that the original stores whole."""
    return (unit_features[:anchor_count] @ unit_features.T).numpy()


def sample_hard_pairs(
    similarity: np.ndarray, groups: np.ndarray, anchor: int, rng: np.random.Generator
) -> tuple[int, np.ndarray]:
    is_same_group = groups == groups[anchor]
    negatives = np.flatnonzero(~is_same_group)
    is_same_group[anchor] = False
    positives = np.flatnonzero(is_same_group)
    row = similarity[anchor]
    if len(positives) > POOL_SIZE:
        positives = positives[np.argpartition(row[positives], POOL_SIZE)[:POOL_SIZE]]
    negatives = negatives[np.argpartition(row[negatives], -POOL_SIZE)[-POOL_SIZE:]]
    positive = rng.choice(positives) if len(positives) else anchor
    return positive, rng.choice(negatives, NEGATIVE_COUNT, replace=False)

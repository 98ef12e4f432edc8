"""Loss functions that several methods share, and mixup."""

import torch
from torch import Tensor
from torch.nn import functional

from lls48_baselines.types import ACTION_HEADS, NamedTensors


def mixup(first: Tensor, second: Tensor, mixup_lambda: Tensor) -> Tensor:
    """Interpolate linearly, with the weight `mixup_lambda` on `first`."""
    return mixup_lambda * first + (1 - mixup_lambda) * second


def apply_activation(logits: Tensor, *, is_single_label: bool) -> Tensor:
    """Convert logits to probabilities: by softmax if single-label, and otherwise by sigmoid."""
    return logits.softmax(-1) if is_single_label else logits.sigmoid()


def classification_loss(logits: Tensor, targets: Tensor, *, is_single_label: bool) -> Tensor:
    """Return the batch mean of the cross-entropy, or of the BCE summed over outputs."""
    if is_single_label:
        return functional.cross_entropy(logits, targets)
    total = functional.binary_cross_entropy_with_logits(logits, targets, reduction="sum")
    return total / len(logits)


def sequence_loss(
    logits: Tensor, targets: Tensor, *, is_single_label: bool, class_weights: Tensor | None = None
) -> Tensor:
    """Return the mean cross-entropy, or the mean BCE, over all frames of a batch of videos.

    Args:
        logits: `[videos, frames, classes]`.
        targets: One-hot or multi-hot labels of the same shape.
        is_single_label: Whether each frame has exactly one class.
        class_weights: `[classes]`. In the BCE they multiply the positive terms.
    """
    if is_single_label:
        class_indices = targets.argmax(-1).flatten()
        return functional.cross_entropy(logits.flatten(0, 1), class_indices, class_weights)
    return functional.binary_cross_entropy_with_logits(logits, targets, pos_weight=class_weights)


def action_head_losses(
    logits: Tensor, targets: Tensor, positive_weights: Tensor, head_sizes: list[int]
) -> NamedTensors:
    """Return the mean BCE of the triplet, instrument, verb and target heads, by component.

    Args:
        logits: `[..., outputs]`, with the heads in the order of `ACTION_HEADS`.
        targets: Multi-hot labels of the same shape.
        positive_weights: `[outputs]` factors of the positive terms.
        head_sizes: The number of outputs of each head.
    """
    losses = functional.binary_cross_entropy_with_logits(
        logits.float(), targets, pos_weight=positive_weights, reduction="none"
    )
    heads = zip(ACTION_HEADS, losses.split(head_sizes, -1), strict=True)
    return {component: head_losses.mean() for component, head_losses in heads}


def supervised_contrastive_loss(embeddings: Tensor, groups: Tensor, temperature: float) -> Tensor:
    """Return the mean SupCon loss of Khosla et al.

    Args:
        embeddings: `[batch, dim]` unit vectors.
        groups: `[batch]` group indices. Each must occur at least twice.
        temperature: The divisor of the cosine similarities.
    """
    is_self = torch.eye(len(groups), dtype=torch.bool, device=groups.device)
    logits = (embeddings @ embeddings.T).float() / temperature
    log_normalizers = logits.masked_fill(is_self, -torch.inf).logsumexp(1, keepdim=True)
    log_probabilities = logits - log_normalizers
    is_positive = (groups[:, None] == groups) & ~is_self
    return -((log_probabilities * is_positive).sum(1) / is_positive.sum(1)).mean()


def info_nce_loss(anchors: Tensor, candidates: Tensor, temperature: float) -> Tensor:
    """Return the `[batch]` InfoNCE losses, without reduction.

    Args:
        anchors: `[batch, dim]` unit vectors.
        candidates: `[batch, candidates, dim]` unit vectors. Each anchor's first is its positive.
        temperature: The divisor of the cosine similarities.
    """
    logits = (anchors[:, None].float() * candidates).sum(-1) / temperature
    return -logits.log_softmax(1)[:, 0]

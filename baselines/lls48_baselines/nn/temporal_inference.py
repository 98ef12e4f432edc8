"""Inference with a temporal model on the features of whole videos."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from lls48_baselines.nn.precision import configure_backends


@torch.no_grad()
@configure_backends()
def predict_per_video(
    model: nn.Module, features: Tensor, video_slices: Sequence[slice], device: torch.device
) -> Tensor:
    """Apply a temporal model to one video at a time.

    Args:
        model: Maps `[1, frames, features]` to `[1, frames, outputs]`. It is moved to `device` and
            put in evaluation mode.
        features: `[frames, features]` of all videos.
        video_slices: The rows of each video to predict.
        device: The device that runs the model.

    Returns:
        The `[frames, outputs]` logits of those videos, concatenated on the CPU.
    """
    model.to(device).eval()
    return torch.cat([model(features[rows][None].to(device))[0].cpu() for rows in video_slices])

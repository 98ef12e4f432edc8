"""Grad-CAM (Selvaraju et al.) for frame models."""

from collections.abc import Sequence
from contextlib import ExitStack

import torch
from torch import Tensor

from lls48_baselines.nn.feature_map_model import FeatureMapModel
from lls48_baselines.nn.frame_model import FrameModel


def compute_grad_cam(
    model: FrameModel | FeatureMapModel, image: Tensor, output_indices: Sequence[int]
) -> Tensor:
    """Compute a class activation map for each of some outputs.

    Args:
        model: The model to explain. It is put in evaluation mode.
        image: `[height, width, 3]` RGB values from 0 to 255, at the model's input size.
        output_indices: The logits to explain.

    Returns:
        Non-negative `[len(output_indices), height, width]` maps at the feature map's resolution.
    """
    model.eval()
    if isinstance(model, FeatureMapModel):
        return _compute_gradient_times_activation(model, image, output_indices)

    encoder = model.encoder
    last_block_inputs: list[Tensor] = []
    with ExitStack() as stack, torch.enable_grad():
        # A class token ignores the last block's output patches, so its input is explained.
        if getattr(encoder.network, "num_prefix_tokens", 0):
            hook = encoder.network.blocks[-1].register_forward_pre_hook(
                lambda _, inputs: last_block_inputs.append(inputs[0])
            )
            stack.callback(hook.remove)
        feature_map = encoder.network.forward_features(encoder.normalize(image[None]))
        logits = model.head(encoder.network.forward_head(feature_map))[0]
        activations = last_block_inputs[0] if last_block_inputs else feature_map
        gradients = _compute_gradients(logits, activations, output_indices)

    channel_weights = encoder.to_nhwc(gradients).mean((1, 2))
    activation_map = encoder.to_nhwc(activations.detach())[0]
    return torch.einsum("hwc,oc->ohw", activation_map, channel_weights).relu()


def _compute_gradient_times_activation(
    model: FeatureMapModel, image: Tensor, output_indices: Sequence[int]
) -> Tensor:
    """Weight by unaveraged gradients, since max pooling takes each channel from one position."""
    with torch.no_grad():
        activations = model.head.project_features(model.maps(image[None])["maps"])
    with torch.enable_grad():
        logits = model.head.classify(activations.requires_grad_())[0]
        gradients = _compute_gradients(logits, activations, output_indices)
    return (gradients * activations.detach()).sum(-1).relu()


def _compute_gradients(logits: Tensor, activations: Tensor, indices: Sequence[int]) -> Tensor:
    gradients = [
        torch.autograd.grad(logits[index], activations, retain_graph=True)[0] for index in indices
    ]
    return torch.cat(gradients)

"""The frame model: a backbone's pooled features, followed by one linear layer."""

__lazy_modules__ = ["timm.data.constants"]

import math
from typing import Self, override

import torch
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from lls48.frames.resize import ResizeSpec
from lls48_baselines.nn.backbones import BackboneSpec
from lls48_baselines.nn.heads import LinearHead
from lls48_baselines.types import NamedTensors


class Encoder(nn.Module):
    """A backbone with its input normalization.

    It maps `[batch, height, width, 3]` RGB values from 0 to 255 to `[batch, num_features]`.
    """

    def __init__(self, backbone: BackboneSpec) -> None:
        super().__init__()
        self.backbone = backbone
        self.network = backbone.build()
        self.num_features = int(
            getattr(self.network, "head_hidden_size", self.network.num_features)
        )
        mean = self.network.pretrained_cfg.get("mean", IMAGENET_DEFAULT_MEAN)
        std = self.network.pretrained_cfg.get("std", IMAGENET_DEFAULT_STD)
        self.mean = nn.Buffer(255 * torch.tensor(mean), persistent=False)
        self.std = nn.Buffer(255 * torch.tensor(std), persistent=False)

    def normalize(self, images: Tensor) -> Tensor:
        """Standardize `images`, and return an NCHW view that is channels-last in memory."""
        return ((images - self.mean) / self.std).movedim(-1, 1)

    def freeze_head(self) -> None:
        """Freeze the pooling head, since distributed training rejects unused parameters."""
        getattr(self.network, "head", nn.Identity()).requires_grad_(False)

    def to_nhwc(self, feature_map: Tensor) -> Tensor:
        """Convert a feature map from any timm layout to `[batch, height, width, channels]`."""
        if feature_map.ndim == 3:
            patches = feature_map[:, getattr(self.network, "num_prefix_tokens", 0) :]
            size = ResizeSpec.from_size(self.backbone.size)
            row_count = round(math.sqrt(patches.shape[1] * size.height / size.width))
            return torch.unflatten(patches, 1, (row_count, -1))
        is_nhwc = str(getattr(self.network, "output_fmt", "NCHW")).endswith("NHWC")
        return feature_map if is_nhwc else feature_map.movedim(1, -1)

    @override
    def forward(self, images: Tensor) -> Tensor:
        features: Tensor = self.network(self.normalize(images))
        return features.float()


class FrameModel(nn.Module):
    """An image classifier that returns its pooled `features` and its `logits`.

    Args:
        backbone: The backbone to build.
        num_outputs: The number of logits for each frame.
    """

    def __init__(self, backbone: BackboneSpec, num_outputs: int) -> None:
        super().__init__()
        self.encoder = Encoder(backbone)
        self.head = LinearHead(self.encoder.num_features, num_outputs)

    @classmethod
    def from_state_dict(cls, backbone: BackboneSpec, state_dict: NamedTensors) -> Self:
        """Build a model with the given weights, and as many outputs as they have."""
        model = cls(backbone.without_weights(), len(state_dict["head.bias"]))
        model.load_state_dict(state_dict)
        return model

    @override
    def forward(self, images: Tensor) -> NamedTensors:
        features = self.encoder(images)
        return {"features": features, "logits": self.head(features)}

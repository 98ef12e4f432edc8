"""A frame model that applies a hidden layer at each position of a feature map before pooling."""

from typing import override

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from lls48.errors import ConfigurationError
from lls48_baselines.config import Settings
from lls48_baselines.nn.backbones import BackboneSpec
from lls48_baselines.nn.frame_model import Encoder
from lls48_baselines.nn.heads import LinearHead
from lls48_baselines.types import NamedTensors


class FeatureMapHeadConfig(Settings):
    """The architecture of a `FeatureMapHead`."""

    width: PositiveInt = 512
    """Hidden size of the classification head."""
    dropout: float = Field(default=0.3, ge=0, lt=1)
    """Dropout probability of the head's input, applied to whole channels."""


class FeatureMapExtractor(nn.Module):
    """Concatenates a backbone's last two feature maps at the resolution of the last.

    Its output `maps` is bfloat16 `[batch, height, width, num_channels]`.
    """

    def __init__(self, backbone: BackboneSpec) -> None:
        super().__init__()
        self.encoder = Encoder(backbone)
        network = self.encoder.network
        if not hasattr(network, "prune_intermediate_layers"):
            raise ConfigurationError(
                f"This method needs intermediate feature maps, and backbone={backbone.name!r} "
                "provides none."
            )
        self.num_channels = sum(stage["num_chs"] for stage in list(network.feature_info)[-2:])
        network.prune_intermediate_layers(2, prune_norm=True)

    @override
    def forward(self, images: Tensor) -> NamedTensors:
        fine_map, coarse_map = self.encoder.network.forward_intermediates(
            self.encoder.normalize(images), indices=2, intermediates_only=True
        )
        fine_map = functional.adaptive_max_pool2d(fine_map, coarse_map.shape[2:])
        # bfloat16 in any precision, so that cached maps equal those computed at inference.
        return {"maps": torch.cat([fine_map, coarse_map], 1).movedim(1, -1).bfloat16()}


class FeatureMapHead(nn.Module):
    """A pointwise hidden layer, max and average pooling, and a linear classifier.

    Max pooling detects small objects such as instruments. Average pooling describes the scene.
    """

    def __init__(self, num_channels: int, num_outputs: int, config: FeatureMapHeadConfig) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(num_channels, affine=False)
        self.dropout = nn.Dropout(config.dropout)
        self.hidden = nn.Sequential(nn.Linear(num_channels, config.width), nn.GELU())
        self.out = LinearHead(2 * config.width, num_outputs)
        nn.init.zeros_(self.out.weight)

    def project_features(self, maps: Tensor) -> Tensor:
        """Return the `[batch, height, width, hidden]` activations of the hidden layer."""
        normalized = self.norm(maps.flatten(0, 2).float()).view(maps.shape)
        channel_mask = self.dropout(torch.ones_like(normalized[:, :1, :1]))
        activations: Tensor = self.hidden(normalized * channel_mask)
        return activations

    def classify(self, activations: Tensor) -> Tensor:
        """Pool the result of `project_features`, and return `[batch, num_outputs]` logits."""
        pooled = torch.cat([activations.amax((1, 2)), activations.mean((1, 2))], 1)
        logits: Tensor = self.out(pooled)
        return logits

    @override
    def forward(self, maps: Tensor) -> NamedTensors:
        return {"logits": self.classify(self.project_features(maps))}


class FeatureMapModel(nn.Module):
    """An image classifier of a `FeatureMapExtractor` and a `FeatureMapHead`."""

    def __init__(
        self, backbone: BackboneSpec, num_outputs: int, config: FeatureMapHeadConfig
    ) -> None:
        super().__init__()
        self.maps = FeatureMapExtractor(backbone)
        self.head = FeatureMapHead(self.maps.num_channels, num_outputs, config)

    @override
    def forward(self, images: Tensor) -> NamedTensors:
        outputs: NamedTensors = self.head(self.maps(images)["maps"])
        return outputs

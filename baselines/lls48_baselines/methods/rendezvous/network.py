"""The network of RDV and RiT.

Instrument class activation maps (CAMs) guide the attention to verbs and targets, and a decoder
combines all three into triplets.
"""

from typing import Literal, override

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from lls48.errors import ConfigurationError
from lls48.frames.resize import ResizeSpec
from lls48_baselines.config import Settings
from lls48_baselines.methods.rendezvous.attention import (
    GuidedAttention,
    MixedAttentionLayer,
    TemporalVerbFusion,
    build_conv_block,
)
from lls48_baselines.nn.backbones import BackboneSpec
from lls48_baselines.nn.frame_model import Encoder
from lls48_baselines.nn.heads import LinearHead
from lls48_baselines.types import NamedTensors

LOW_LEVEL_STRIDE = 4


class DecoderConfig(Settings):
    """The architecture of the decoder."""

    layers: PositiveInt = 8
    """Number of decoder layers."""
    norm: Literal["batch", "layer"] = "batch"
    """Normalization layers of the decoder. The authors' cross-validation weights use `layer`."""


class Rendezvous(nn.Module):
    """Returns the `logits` of the triplets and of their components.

    Args:
        backbone: A backbone with a feature map at stride 4.
        head_sizes: The numbers of triplets, instruments, verbs and targets.
        config: The decoder's architecture.
        is_temporal: Whether it is RiT, which takes `[clips, frames, height, width, 3]` and predicts
            each clip's last frame.

    Raises:
        ConfigurationError: If the backbone has no feature map at stride 4.
    """

    def __init__(
        self,
        backbone: BackboneSpec,
        head_sizes: list[int],
        config: DecoderConfig,
        *,
        is_temporal: bool,
    ) -> None:
        super().__init__()
        num_triplets, num_instruments, num_verbs, num_targets = head_sizes
        self.encoder = Encoder(backbone)
        network = self.encoder.network
        feature_stages = list(getattr(network, "feature_info", ()))
        strides = [stage.get("reduction") for stage in feature_stages]
        if LOW_LEVEL_STRIDE not in strides or not hasattr(network, "forward_intermediates"):
            raise ConfigurationError(
                f"This method needs a feature map at stride {LOW_LEVEL_STRIDE}, and "
                f"backbone={backbone.name!r} provides none."
            )
        self.feature_indices = [strides.index(LOW_LEVEL_STRIDE), len(feature_stages) - 1]
        network.prune_intermediate_layers(self.feature_indices, prune_norm=True)
        self.encoder.freeze_head()
        low_channels, high_channels = (
            feature_stages[index]["num_chs"] for index in self.feature_indices
        )
        layer_norm_size = self._measure_cam_size() if config.norm == "layer" else None

        self.instrument = nn.Sequential(
            build_conv_block(high_channels, 64, 3), nn.Conv2d(64, num_instruments, 1)
        )
        self.verb = GuidedAttention(high_channels, num_instruments, num_verbs, over_positions=False)
        self.target = GuidedAttention(
            high_channels, num_instruments, num_targets, over_positions=True
        )
        self.in_time = TemporalVerbFusion(num_verbs) if is_temporal else None
        self.scene = nn.Sequential(
            build_conv_block(low_channels, 256, 3, stride=2), build_conv_block(256, num_triplets, 1)
        )
        self.decoder = nn.ModuleList(
            MixedAttentionLayer(
                head_sizes, layer_norm_size=layer_norm_size, is_last=index == config.layers - 1
            )
            for index in range(config.layers)
        )
        self.head = LinearHead(num_triplets, num_triplets)
        # The constant bias of the components' logits.
        self.offsets = nn.Buffer(torch.zeros(sum(head_sizes[1:])))

    def _measure_cam_size(self) -> torch.Size:
        """Run the backbone once, since some backbones round a size up and others down."""
        network = self.encoder.network
        size = ResizeSpec.from_size(self.encoder.backbone.size)
        _, high_features = network.eval().forward_intermediates(
            torch.zeros(1, 3, size.height, size.width),
            self.feature_indices,
            intermediates_only=True,
        )
        network.train()
        return torch.Size(high_features.shape[2:])

    def get_parameter_groups(self) -> list[list[nn.Parameter]]:
        """Return the parameters of the backbone and instruments, the attention, and the decoder."""
        groups: list[list[nn.Module | None]] = [
            [self.encoder, self.instrument],
            [self.verb, self.target, self.in_time],
            [self.scene, self.decoder, self.head],
        ]
        return [
            [
                parameter
                for module in group
                if module is not None
                for parameter in module.parameters()
            ]
            for group in groups
        ]

    def init_prior_bias(self, targets: Tensor) -> None:
        """Start near each output's frequency in `targets`. An untrained CAM's peak is about 1."""
        triplet_targets, component_targets = targets.tensor_split([self.head.out_features], dim=1)
        self.head.init_prior_bias(triplet_targets)
        self.offsets.copy_(component_targets.mean(0).logit(eps=1e-3) - 1)

    @override
    def forward(self, images: Tensor) -> NamedTensors:
        frames = images.flatten(0, 1) if self.in_time else images
        low_features, high_features = self.encoder.network.forward_intermediates(
            self.encoder.normalize(frames), self.feature_indices, intermediates_only=True
        )
        instrument_cams = self.instrument(high_features)
        verb_cams = self.verb(high_features, instrument_cams)
        if self.in_time:
            window_length = images.shape[1]
            verb_cams = self.in_time(verb_cams.unflatten(0, (-1, window_length)))
            last_frames = slice(window_length - 1, None, window_length)
            low_features = low_features[last_frames]
            high_features = high_features[last_frames]
            instrument_cams = instrument_cams[last_frames]
        triplet_cams = self.scene(low_features)
        component_cams = [instrument_cams, verb_cams, self.target(high_features, instrument_cams)]
        for layer in self.decoder:
            triplet_cams = layer(triplet_cams, component_cams)
        triplet_peaks = triplet_cams.amax((2, 3)).float()
        component_peaks = [cams.amax((2, 3)).float() for cams in component_cams]
        triplet_logits = self.head(triplet_peaks)
        component_logits = torch.cat(component_peaks, 1) + self.offsets
        return {"logits": torch.cat([triplet_logits, component_logits], 1)}

"""The settings with which a user selects a backbone."""

from pydantic import NonNegativeInt

from lls48_baselines.config import MethodSettings, Settings
from lls48_baselines.nn.backbones.spec import (
    PRETRAINED_WEIGHTS,
    RANDOM_WEIGHTS,
    BackboneSpec,
    InputSize,
    get_backbone_info,
)


class BackboneSettings(Settings):
    """A backbone, its initial weights and its input size."""

    backbone: str = "swin-b-224"
    """Backbone architecture: a timm model name, `x3d-m`, or one of the aliases `convnext-t`,
    `resnet-50`, `swin-t`, `swin-b-224`, `swin-b-384` and `swin-l`."""
    weights: str = PRETRAINED_WEIGHTS
    """Initial weights of the backbone: `pretrained` (downloaded), `random`, or the path of a
    checkpoint file."""
    size: InputSize | None = None
    """Input image size (resolution) in pixels, such as `224` or `256x448`. The default is the size
    at which the backbone was pretrained."""
    frozen_stages: NonNegativeInt = 0
    """Number of early backbone stages to freeze. Freezing two halves a ResNet's training time.
    It is ignored with random weights."""

    def encoder(self) -> BackboneSpec:
        """Resolve the alias and the default size into a specification that can be built.

        Raises:
            ConfigurationError: If `backbone` is unknown.
        """
        info = get_backbone_info(self.backbone)
        return BackboneSpec(
            name=info.name,
            size=self.size or info.input_size,
            weights=self.weights,
            frozen_stages=0 if self.weights == RANDOM_WEIGHTS else self.frozen_stages,
        )


class ImageSettings(BackboneSettings, MethodSettings):
    """The settings of a method that has a backbone."""


class FeatureSettings(ImageSettings):
    """The settings of a method that can use another model's encoder as its feature extractor."""

    features: str | None = None
    """Run directory or released weights whose frozen encoder is used as the feature extractor, in
    place of `backbone`."""

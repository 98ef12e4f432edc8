"""Feature extraction: store a frame model's outputs for use by later stages."""

from dataclasses import dataclass
from typing import override

from torch import Tensor

from lls48_baselines.data.frames import FrameSequence, LabeledFrames
from lls48_baselines.data.labels import FrameLabels
from lls48_baselines.nn.backbones import BackboneSpec
from lls48_baselines.nn.frame_model import FrameModel
from lls48_baselines.recipe import Engine, Stage, TrainingData
from lls48_baselines.types import NamedTensors


@dataclass(frozen=True)
class Extract(Stage):
    """Outputs a frame model's `features` and `logits` for each unaugmented frame."""

    kind = "Extract"

    frames: FrameSequence
    backbone: BackboneSpec
    classifier: Stage | None = None
    """The stage that trained the `FrameModel`. `None` uses the backbone's initial weights."""

    @override
    def run(self, engine: Engine) -> NamedTensors:
        if self.classifier is None:
            model = FrameModel(self.backbone, num_outputs=1)
        else:
            model = FrameModel.from_state_dict(self.backbone, engine.output(self.classifier))
        return engine.infer(model, self.frames)


@dataclass(frozen=True, kw_only=True)
class FeatureSet:
    """Labeled frames, with the stage that outputs their `features`."""

    stage: Stage
    examples: LabeledFrames

    @property
    def frames(self) -> FrameSequence:
        return self.examples.frames

    @property
    def labels(self) -> FrameLabels:
        return self.examples.labels

    def load_features(self, engine: Engine) -> Tensor:
        """Return the `[frames, num_features]` features, on the CPU."""
        return engine.output(self.stage)["features"]


def features_of(
    name: str, data: TrainingData, backbone: BackboneSpec, classifier: Stage | None = None
) -> tuple[FeatureSet, FeatureSet | None]:
    """Create the stages that extract the features of a fold.

    Args:
        name: The name of the training set's stage. The validation set's is `validation-<name>`.
        data: The fold's training data.
        backbone: The backbone of the frame model.
        classifier: The stage that trained the frame model. `None` uses the initial weights.

    Returns:
        The training features, and the validation features if the fold has validation cases.
    """

    def create_feature_set(stage_name: str, examples: LabeledFrames) -> FeatureSet:
        stage = Extract(
            name=stage_name, frames=examples.frames, backbone=backbone, classifier=classifier
        )
        return FeatureSet(stage=stage, examples=examples)

    train = create_feature_set(name, data.train)
    if data.validation is None:
        return train, None
    return train, create_feature_set(f"validation-{name}", data.validation)

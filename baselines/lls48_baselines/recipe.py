"""The plug-in interface: a method is its settings, its training stages and its networks.

A `Method` lists `Stage`s. A stage that trains passes a `Lesson` (an `Objective`, a `Schedule` and a
batch loader) to the `Engine`. The method then builds a `Predictor` from the stages' outputs.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, override, runtime_checkable

import numpy as np
import torch
from torch import Tensor, nn

from lls48.frames.resize import FrameSize
from lls48.schema import LevelName
from lls48_baselines.config import MethodSettings, Preset
from lls48_baselines.data.frames import FrameSequence, LabeledFrames
from lls48_baselines.data.output_spec import Target
from lls48_baselines.nn.backbones import ImageSettings
from lls48_baselines.nn.temporal_inference import predict_per_video
from lls48_baselines.schedule import Schedule
from lls48_baselines.types import IndexArray, NamedTensors

CACHE_KEY = "cache_key"
"""The dataclass field metadata that pins the name under which the field is hashed."""


@runtime_checkable
class Fingerprinted(Protocol):
    """A value that a stage's cache key identifies by `fingerprint`, and not by its fields."""

    @property
    def fingerprint(self) -> str: ...


class InferenceRuntime(Protocol):
    """Runs networks on the configured device."""

    @property
    def device(self) -> torch.device: ...

    def infer(self, model: nn.Module, frames: FrameSequence) -> NamedTensors:
        """Return the model's outputs for each unaugmented frame, in order, on the CPU."""


class Predictor(Protocol):
    """A trained model."""

    def predict_logits(self, frames: FrameSequence, runtime: InferenceRuntime, /) -> Tensor:
        """Return `[frame_count, output_count]` logits, with the columns that `Target` describes."""


@runtime_checkable
class HasFrameModel(Protocol):
    """A predictor that exposes its image network, for Grad-CAM and for the setting `features`."""

    @property
    def frame_model(self) -> nn.Module: ...


@dataclass(frozen=True)
class TwoStagePredictor:
    """A frame model, optionally followed by a temporal model on its features.

    Attributes:
        frame_model: Maps images to a dict with `logits`, and with `features` if a temporal model
            follows.
        temporal_model: Maps `[video_count, frame_count, num_features]` features to
            `[video_count, frame_count, output_count]` logits.
    """

    frame_model: nn.Module
    temporal_model: nn.Module | None = None

    def predict_logits(self, frames: FrameSequence, runtime: InferenceRuntime) -> Tensor:
        """Return `[frame_count, output_count]` logits of the last model."""
        outputs = runtime.infer(self.frame_model, frames)
        if self.temporal_model is None:
            return outputs["logits"]
        return predict_per_video(
            self.temporal_model, outputs["features"], frames.video_slices, runtime.device
        )


class Objective(nn.Module, ABC):
    """A loss module, which contains every parameter and buffer that a stage trains.

    Attributes:
        model: The submodule whose state dict is the stage's output.
    """

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    @abstractmethod
    def forward(self, batch: NamedTensors, epoch: int) -> NamedTensors:
        """Return named scalar losses, each a mean over the batch. Their sum is minimized."""

    def after_step(self) -> None:
        """Update state after an optimizer step, such as a moving average of the weights."""


@dataclass(frozen=True)
class Lesson:
    """The inputs of one training loop.

    Attributes:
        objective: The model and its loss.
        schedule: The training hyperparameters.
        sample_count: The size of the training set.
        load_batch: Loads a batch on the CPU from sample indices. It runs in threads, so it must
            take all its randomness from the generator that it receives.
        validate: Returns a validation score after each epoch. The epoch with the highest score is
            kept. Without it, the last epoch is kept.
        after_epoch: Receives the number of completed epochs. State that it updates must be in
            `objective`, so that it is checkpointed.
        transform: Transforms a batch on the device, outside autocast, before `objective` runs.
        has_fixed_shapes: False if batch shapes vary, which makes compilation and cuDNN autotuning
            too costly.
    """

    objective: Objective
    schedule: Schedule
    sample_count: int
    load_batch: Callable[[IndexArray, np.random.Generator], NamedTensors]
    validate: Callable[[], float] | None = None
    after_epoch: Callable[[int], None] | None = None
    transform: Callable[[NamedTensors], NamedTensors] = lambda batch: batch
    has_fixed_shapes: bool = True


class Engine(InferenceRuntime, Protocol):
    """The services that a running stage may use."""

    def fit(self, lesson: Lesson) -> NamedTensors:
        """Train, resuming from any checkpoint, and return the state dict of `objective.model`."""

    def output(self, stage: "Stage") -> NamedTensors:
        """Load the output of an earlier stage, which must be among the running stage's fields."""


@dataclass(frozen=True)
class Stage(ABC):
    """A cached step of training, whose output depends only on its dataclass fields.

    The fields, which may be earlier stages, are hashed into the stage's cache key. A changed
    setting therefore reruns exactly the stages that hold it and those that depend on them.

    Attributes:
        kind: Identifies the class in the cache key, so that the class can be renamed. It is not
            inherited: a class that declares none is identified by its name.
        name: Prefixes the stage's directory, and seeds its training.
    """

    kind: ClassVar[str]

    name: str

    @abstractmethod
    def run(self, engine: Engine) -> NamedTensors:
        """Compute the stage's output, which the engine stores."""


@dataclass(frozen=True, kw_only=True)
class TrainingData:
    """The data that a method may learn from. It excludes the test cases, which prevents leakage.

    Attributes:
        train: The labeled frames of the training cases.
        validation: The labeled frames of the validation cases, if there are any.
        full_train: All frames of the training cases, unlabeled ones included, without images.
        encoder: With the setting `features`, the stage that outputs that model's frozen encoder.
    """

    train: LabeledFrames
    validation: LabeledFrames | None
    full_train: LabeledFrames
    encoder: Stage | None = None


class Method[SettingsT: MethodSettings](ABC):
    """A training recipe that `train` can run by name.

    Attributes:
        name: The lowercase name that selects the method. It is stored in each run.
        summary: A one-line description.
        causal: Whether each frame is predicted without access to later frames.
        levels: The label levels that the method can predict.
        together: Whether one run predicts all of `levels` that the dataset has.
        paper: A short citation.
        deviations: Each difference between the `paper` preset and the original.
        is_from_description: Whether the method was implemented from a description alone.
    """

    name: str
    summary: str
    causal: bool
    levels: tuple[LevelName, ...] = ("triplet",)
    together = False
    paper = ""
    deviations: tuple[str, ...] = ()
    is_from_description = False

    @abstractmethod
    def preset(self, preset: Preset, dataset: str, changes: Mapping[str, object]) -> SettingsT:
        """Return the settings of a preset.

        Args:
            preset: The preset's name.
            dataset: The dataset's name.
            changes: The user's overrides, for defaults that depend on another setting. The caller
                applies them to the result.
        """

    @abstractmethod
    def stages(self, settings: SettingsT, data: TrainingData) -> list[Stage]:
        """Return the stages that output the model's weights. Their dependencies run first."""

    @abstractmethod
    def networks(self, settings: SettingsT, target: Target) -> dict[str, nn.Module]:
        """Return the untrained networks, each under the name of the stage that trains it."""

    def build_predictor(self, networks: list[Any]) -> Predictor:
        """Combine the trained `networks`: by default a frame model, then any temporal model."""
        return TwoStagePredictor(*networks)

    def load_predictor(
        self, settings: SettingsT, target: Target, outputs: Mapping[str, NamedTensors]
    ) -> Predictor:
        """Build the predictor from `outputs`, the state dict of each of `stages` by its name."""
        networks = self.networks(settings, target)
        for stage_name, network in networks.items():
            network.load_state_dict(outputs[stage_name])
        return self.build_predictor(list(networks.values()))

    def is_causal(self, settings: SettingsT) -> bool:
        """Return `causal`. A method overrides this if a setting decides it."""
        return self.causal

    def get_frame_size(self, settings: SettingsT) -> FrameSize | None:
        """Return the input image size, or None if the method reads no images."""
        return None

    def get_extra_frame_sizes(self, settings: SettingsT) -> list[FrameSize]:
        """Return the other sizes that the predictor requests with `FrameSequence.with_size`."""
        return []

    def get_training_frame_sizes(self, settings: SettingsT) -> list[FrameSize]:
        """Return every image size that a stage reads."""
        sizes = [self.get_frame_size(settings), *self.get_extra_frame_sizes(settings)]
        return [size for size in sizes if size is not None]

    def get_window_length(self, settings: SettingsT) -> int:
        """Return the number of consecutive frames in one input of the frame model."""
        return 1

    def count_parameters(self, settings: SettingsT, target: Target) -> int:
        """Count the parameters used for inference, without allocating them.

        Raises:
            InputError: If the networks cannot be built with `settings`.
        """
        with torch.device("meta"):
            networks = self.networks(settings, target).values()
        return sum(parameter.numel() for network in networks for parameter in network.parameters())


class ImageMethod[SettingsT: ImageSettings](Method[SettingsT]):
    """A method whose backbone determines its input size and window length."""

    @override
    def get_frame_size(self, settings: SettingsT) -> FrameSize:
        return settings.encoder().size

    @override
    def get_window_length(self, settings: SettingsT) -> int:
        return settings.encoder().window_length

"""A trained model, with one set of weights for each fold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from lls48.data.dataset import Dataset
from lls48.errors import ConfigurationError
from lls48.evaluation.predictions import check_class_name_order
from lls48.frames.resize import FrameSize
from lls48.schema import Provenance
from lls48.schema.sampling import Sampling
from lls48.utils.hashing import hash_file
from lls48_baselines.config import Precision
from lls48_baselines.data.output_spec import Target
from lls48_baselines.postprocessing.smoothing import SmoothingWindow, check_smoothing_window
from lls48_baselines.recipe import Predictor
from lls48_baselines.runs.leakage import SeenCaseFinder
from lls48_baselines.runs.manifest import TrainingCases


@dataclass(frozen=True, kw_only=True)
class FoldModel:
    """One fold's weights.

    Attributes:
        load_predictor: Reads the weights and builds the networks.
        training_cases: The cases that the weights were trained or validated on.
        weight_paths: The files that `load_predictor` reads.
    """

    load_predictor: Callable[[], Predictor]
    training_cases: Sequence[TrainingCases]
    weight_paths: Sequence[Path]

    @cached_property
    def fingerprint(self) -> str:
        """The checksums of the weight files."""
        return " ".join(map(hash_file, self.weight_paths))


@dataclass(frozen=True, kw_only=True)
class TrainedModel:
    """A run or a set of released weights, as `open_models` returns it. Weights load on demand.

    Attributes:
        name: Identifies the model in messages.
        dataset_name: The dataset that it was trained on.
        target: The levels and classes that it predicts.
        size: The input image size, or None if it reads no images.
        extra_sizes: Other image sizes that its predictors request.
        window_length: The number of consecutive frames in one input of the frame model.
        sampling: How the training frames were sampled from video.
        precision: The default autocast precision.
        smoothing_window: The moving average that is applied to its probabilities.
        provenance: How it was trained and selected.
        folds: The weights, by fold index.
        frame_hashes: The perceptual hashes that `TrainingCases.frame_hash_keys` refer to.
    """

    name: str
    dataset_name: str
    target: Target
    size: FrameSize | None
    extra_sizes: Sequence[FrameSize] = ()
    window_length: int = 1
    sampling: Sampling
    precision: Precision
    smoothing_window: SmoothingWindow = 1
    provenance: Provenance
    folds: dict[int, FoldModel]
    frame_hashes: Mapping[str, str] = field(default_factory=dict)

    @property
    def sizes(self) -> list[FrameSize]:
        """Every image size that inference needs."""
        return [self.size, *self.extra_sizes] if self.size else []

    def check_compatible(self, dataset: Dataset) -> None:
        """Raise `InputError` unless the model's classes and smoothing apply to `dataset`."""
        for level_target in self.target.each:
            level = level_target.level
            if not level_target.is_compatible_with(dataset.vocabulary):
                raise ConfigurationError(
                    f"{self.name} predicts the {level_target.num_classes} {level}s of "
                    f"{self.dataset_name}, which differ from the "
                    f"{len(dataset.vocabulary.names(level))} {level}s of {dataset.name}.",
                    hint="Check --data.",
                )
            check_class_name_order(
                level, level_target.class_names, self.name, dataset.vocabulary, dataset.name
            )
        check_smoothing_window(self.smoothing_window, dataset)

    def find_held_out_cases(self, dataset: Dataset) -> dict[int, list[str]]:
        """Return by fold index the cases that match no training case, by name or by content."""
        finder = SeenCaseFinder(dataset, self.size, self.frame_hashes)
        return {
            fold_index: finder.find_unseen_cases(fold.training_cases)
            for fold_index, fold in self.folds.items()
        }

"""Resolve a method, its settings and a dataset into the stages of each fold."""

# A dry run only resolves settings, and must not wait for these imports.
__lazy_modules__ = [
    "lls48.evaluation.results",
    "lls48_baselines.engine.stage_cache",
    "lls48_baselines.runs.loading",
    "lls48_baselines.runs.trained_model",
    "lls48_baselines.training.pretrained_encoder",
]

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from lls48.data.dataset import Dataset
from lls48.errors import ConfigurationError, InputError
from lls48.evaluation.results import compute_combined_label_checksum
from lls48.frames.resize import FrameSize, ResizeSpec
from lls48.schema import Provenance
from lls48.utils.hashing import hash_text
from lls48_baselines.config import MethodSettings, Preset, parse_preset
from lls48_baselines.data.frames import FrameSequence, LabeledFrames
from lls48_baselines.data.labels import FrameLabels
from lls48_baselines.data.output_spec import Target
from lls48_baselines.data.splits import split_train_validation
from lls48_baselines.engine.stage_cache import StageCache
from lls48_baselines.methods.registry import get_method
from lls48_baselines.nn.backbones import RANDOM_WEIGHTS, FeatureSettings
from lls48_baselines.postprocessing.smoothing import check_smoothing_window
from lls48_baselines.recipe import Method, TrainingData
from lls48_baselines.runs.loading import open_models
from lls48_baselines.runs.trained_model import TrainedModel
from lls48_baselines.training.predict_stage import PredictorFactory, PredictTestFrames
from lls48_baselines.training.pretrained_encoder import load_backbone_spec, select_encoder_fold


@dataclass(frozen=True, kw_only=True)
class FoldPlan:
    """The data and the stages of one fold.

    Attributes:
        train: The labeled frames of the training cases.
        validation: The labeled frames of the validation cases, if there are any.
        data: The same frames, as the method receives them.
        predict_stage: The last stage, which depends on all others.
    """

    train: Dataset
    validation: Dataset | None
    data: TrainingData
    predict_stage: PredictTestFrames


class Experiment:
    """A method with resolved settings, on one split of a dataset. Create it with `from_preset`.

    Attributes:
        encoder_source: The model that the setting `features` names, if any.
    """

    def __init__(
        self,
        *,
        method: Method[Any],
        preset: Preset,
        settings: MethodSettings,
        dataset: Dataset,
        split: str,
        target: Target,
        encoder_source: TrainedModel | None,
    ) -> None:
        self.method = method
        self.preset = preset
        self.settings = settings
        self.dataset = dataset
        self.split = split
        self.target = target
        self.encoder_source = encoder_source
        self._plans: dict[int, FoldPlan] = {}

    @classmethod
    def from_preset(
        cls,
        method_name: str,
        dataset: Dataset,
        preset: str = "paper",
        overrides: Mapping[str, object] | None = None,
        split: str | None = None,
        level: str | None = None,
    ) -> Self:
        """Resolve and validate the arguments of `train`, without reading any image.

        Raises:
            InputError: If an argument or a setting is unknown, invalid or incompatible.
        """
        overrides = overrides or {}
        preset_name = parse_preset(preset)
        method = get_method(method_name)
        settings = method.preset(preset_name, dataset.name, overrides).with_overrides(overrides)
        target = _select_target(method, dataset, level)
        encoder_source = None
        if isinstance(settings, FeatureSettings) and settings.features:
            (encoder_source,) = open_models([settings.features])
            backbone = load_backbone_spec(encoder_source)
            settings = settings.with_overrides(
                {"backbone": backbone.name, "size": backbone.size, "weights": RANDOM_WEIGHTS}
            )
        # Building the networks now rejects settings that would otherwise fail hours later.
        method.count_parameters(settings, target)
        check_smoothing_window(settings.smooth, dataset)
        split_name, _ = dataset.get_split(split)
        return cls(
            method=method,
            preset=preset_name,
            settings=settings,
            dataset=dataset,
            split=split_name,
            target=target,
            encoder_source=encoder_source,
        )

    def select_folds(self, requested_folds: Sequence[int] = ()) -> list[int]:
        """Return `requested_folds` in order, or by default every fold that has test frames.

        Raises:
            ConfigurationError: If a requested fold, or every fold, has no test frames.
        """
        available_folds = [fold.index for fold in self.dataset.folds(self.split) if len(fold.test)]
        missing_folds = sorted(set(requested_folds) - set(available_folds))
        if missing_folds or not available_folds:
            raise ConfigurationError(
                f"This copy of {self.dataset.name} has test frames for the folds {available_folds} "
                f"of the split {self.split}, and not for {missing_folds or 'any other'}.",
                hint="Check --fold and --split.",
            )
        return sorted(set(requested_folds)) or available_folds

    def has_test_labels(self, fold_indices: Sequence[int]) -> bool:
        """Return whether the folds can be scored. A challenge's package has no test labels."""
        test_sets = (self.dataset.fold(index, self.split).test for index in fold_indices)
        return any(
            test_set.labelled(level).any() for test_set in test_sets for level in self.target.levels
        )

    def check_frame_sizes(self) -> None:
        """Raise `InputError` now if a compact dataset lacks an image size that any stage reads."""
        for size in self.method.get_training_frame_sizes(self.settings):
            self.dataset.images.check_size(ResizeSpec.from_size(size))

    def get_fold_plan(self, fold_index: int) -> FoldPlan:
        """Return a fold's plan, which is built on first use.

        Raises:
            InputError: If the fold has no training labels, or no encoder held out its test cases.
        """
        if fold_index not in self._plans:
            self._plans[fold_index] = self._build_fold_plan(fold_index)
        return self._plans[fold_index]

    def compute_key(self) -> str:
        """Return a hash that is equal for processes whose folds belong in the same run."""
        cache = StageCache(Path(), self.settings)
        stage_keys = []
        for fold_index in self.select_folds():
            with suppress(InputError):  # A fold that was not requested may lack its images.
                predict_stage = self.get_fold_plan(fold_index).predict_stage
                stage_keys.append(cache.get_stage_directory(predict_stage).name)
        inputs = [
            self.preset,
            self.settings.model_dump(mode="json", exclude={"compile"}),
            self.dataset.name,
            compute_combined_label_checksum(self.dataset, list(self.target.levels), self.split),
            stage_keys,
        ]
        return hash_text(json.dumps(inputs))[:16]

    def build_provenance(self, fold_indices: Sequence[int]) -> Provenance:
        """Describe how the models of these folds are trained and their epochs selected."""
        details = [f"{self.preset} preset"]
        selection_rule = self._describe_selection_rule(fold_indices)
        if self.method.is_from_description:
            details.append("built from a description")
        if self.encoder_source:
            details.append(f"features of {self.encoder_source.name}")
            selection_rule += f"; the encoder's: {self.encoder_source.provenance.selection_rule}"
        return Provenance(
            method=f"{self.method.name} ({', '.join(details)})",
            seed=self.settings.seed,
            selection_rule=selection_rule,
            causal=self.method.is_causal(self.settings) and self.settings.smooth == 1,
        )

    def _describe_selection_rule(self, fold_indices: Sequence[int]) -> str:
        validation_sets = [self.get_fold_plan(index).validation for index in fold_indices]
        case_counts = sorted({len(subset.cases) if subset else 0 for subset in validation_sets})
        if case_counts == [0]:
            return "last epoch"
        return (
            f"best {self.target.validation_metric_name} on {' or '.join(map(str, case_counts))} "
            "validation cases, none of them tested"
        )

    def _build_fold_plan(self, fold_index: int) -> FoldPlan:
        size = self.method.get_frame_size(self.settings)
        window_length = self.method.get_window_length(self.settings)

        def build_labeled_frames(subset: Dataset, size: FrameSize | None) -> LabeledFrames:
            labels = FrameLabels(subset, self.target.level, self.target.auxiliary_levels)
            return LabeledFrames(FrameSequence(subset, size, window_length), labels)

        full_train_set, validation_set = split_train_validation(
            self.dataset, self.target, fold_index, self.split, self.settings.validation_cases
        )
        label_masks = [full_train_set.labelled(level) for level in self.target.levels]
        train_set = full_train_set.where(np.any(label_masks, axis=0))
        test_set = self.dataset.fold(fold_index, self.split).test
        encoder = None
        if self.encoder_source:
            encoder = select_encoder_fold(self.encoder_source, fold_index, test_set)
        data = TrainingData(
            train=build_labeled_frames(train_set, size),
            validation=build_labeled_frames(validation_set, size) if validation_set else None,
            full_train=build_labeled_frames(full_train_set, size=None),
            encoder=encoder,
        )
        predict_stage = PredictTestFrames(
            name="predict",
            frames=FrameSequence(test_set, size, window_length),
            model_stages=tuple(self.method.stages(self.settings, data)),
            predictor_factory=PredictorFactory(
                method=self.method, settings=self.settings, target=self.target
            ),
        )
        return FoldPlan(
            train=train_set, validation=validation_set, data=data, predict_stage=predict_stage
        )


def _select_target(method: Method[Any], dataset: Dataset, requested_level: str | None) -> Target:
    """Default to a multi-level method's labeled levels, then triplets, then the only level."""
    levels = [level for level in dataset.vocabulary.levels if level in method.levels]
    if requested_level:
        levels = [level for level in levels if level == dataset.resolve_level(requested_level)]
    labeled_levels = [level for level in reversed(levels) if dataset.labelled(level).any()]
    if method.together and labeled_levels:
        finest_level, *coarser_levels = labeled_levels
        return Target(dataset.vocabulary, finest_level, tuple(coarser_levels))
    if "triplet" in levels or len(levels) == 1:
        return Target(dataset.vocabulary, levels[-1])
    raise ConfigurationError(
        f"{method.name} predicts {' or '.join(method.levels)}, and {dataset.name} has "
        f"{', '.join(dataset.vocabulary.levels) or 'no level'}. The level must be one of both.",
        hint="Choose it with --level.",
    )

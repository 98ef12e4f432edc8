"""The layout of a model's output columns."""

from dataclasses import dataclass
from itertools import accumulate

from torch import Tensor

from lls48.schema import Actions, LevelName, Vocabulary
from lls48_baselines.types import ACTION_HEADS


@dataclass(frozen=True)
class Target:
    """The label levels that a model predicts. It is unrelated to the target of a triplet.

    Properties describe the primary level unless they say otherwise.

    Attributes:
        vocabulary: The classes of every level.
        level: The primary level, whose outputs come first.
        auxiliary_levels: Coarser levels that the same model predicts, finest first.
    """

    vocabulary: Vocabulary
    level: LevelName = "triplet"
    auxiliary_levels: tuple[LevelName, ...] = ()

    @property
    def levels(self) -> tuple[LevelName, ...]:
        """All predicted levels, in output order."""
        return (self.level, *self.auxiliary_levels)

    @property
    def each(self) -> list["Target"]:
        """A single-level target for each predicted level, in output order."""
        return [Target(self.vocabulary, level) for level in self.levels]

    @property
    def coarsest_target(self) -> "Target | None":
        """The vocabulary's coarsest level, or None if that is the primary level."""
        coarsest_level = self.vocabulary.levels[0]
        return None if coarsest_level == self.level else Target(self.vocabulary, coarsest_level)

    @property
    def actions(self) -> Actions:
        """The triplet vocabulary."""
        if self.vocabulary.actions is None:
            raise RuntimeError("Target.actions requires a vocabulary with triplets.")
        return self.vocabulary.actions

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.vocabulary.names(self.level)

    @property
    def num_classes(self) -> int:
        return len(self.class_names)

    @property
    def is_single_label(self) -> bool:
        """Whether each frame has exactly one class."""
        return not self.vocabulary.is_multi_label(self.level)

    @property
    def head_sizes(self) -> list[int]:
        """The output count of each head: `ACTION_HEADS` for triplets, and otherwise one head."""
        if self.level != "triplet":
            return [self.num_classes]
        return [len(self.actions.names(head)) for head in ACTION_HEADS]

    @property
    def outputs(self) -> int:
        """The output count of the primary level. The first `num_classes` are its classes."""
        return sum(self.head_sizes)

    @property
    def total_output_count(self) -> int:
        """The output count of all levels."""
        return sum(level_target.outputs for level_target in self.each)

    @property
    def validation_metric_name(self) -> str:
        """The name of the metric that `FrameLabels.compute_validation_score` returns."""
        if self.level == "triplet":
            return "AP_IVT"
        return "accuracy" if self.is_single_label else "mAP"

    def split_outputs(self, outputs: Tensor) -> list[tuple["Target", Tensor]]:
        """Pair each level with its columns of the `[frame_count, total_output_count]` outputs."""
        level_targets = self.each
        boundaries = list(accumulate(level_target.outputs for level_target in level_targets[:-1]))
        return list(zip(level_targets, outputs.tensor_split(boundaries, dim=1), strict=True))

    def is_compatible_with(self, vocabulary: Vocabulary) -> bool:
        """Return whether `vocabulary` lacks the level, or has the same classes under any names."""
        if self.level not in vocabulary.levels:
            return True
        other = Target(vocabulary, self.level)
        if self.level == "triplet":
            return self.actions.has_same_triplets(other.actions)
        return (
            self.num_classes == other.num_classes and self.is_single_label == other.is_single_label
        )

"""The labels of a frame sequence, as training targets and as validation ground truth."""

import hashlib
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from lls48.data.dataset import Dataset
from lls48.data.statistics import get_multi_hot_labels
from lls48.metrics.ranking import reduce_to_component
from lls48.metrics.types import BoolArray
from lls48.metrics.video_mean import compute_video_accuracy, compute_video_map
from lls48.schema import Component, LevelName
from lls48.schema.vocabulary import Triplet
from lls48_baselines.data.output_spec import Target
from lls48_baselines.types import ACTION_HEADS


class FrameLabels:
    """The labels of a dataset's frames, for the levels that a model predicts.

    Members describe the primary level unless they say otherwise.

    Args:
        dataset: The frames.
        level: The primary level.
        auxiliary_levels: Coarser levels that the same model predicts, finest first.
    """

    def __init__(
        self,
        dataset: Dataset,
        level: LevelName = "triplet",
        auxiliary_levels: tuple[LevelName, ...] = (),
    ) -> None:
        self.target = Target(dataset.vocabulary, level, auxiliary_levels)
        self._dataset = dataset

    @cached_property
    def multi_hot(self) -> BoolArray:
        """The `[frame_count, num_classes]` labels. An unlabeled frame's row is all False."""
        return get_multi_hot_labels(self._dataset, self.target.level)

    @cached_property
    def label_mask(self) -> Tensor:
        """Whether each frame is labeled. Only multi-level training data has unlabeled frames."""
        return torch.tensor(self._dataset.labelled(self.target.level))

    @cached_property
    def level_labels(self) -> list["FrameLabels"]:
        """The labels of each predicted level, in the order of `Target.each`."""
        return [FrameLabels(self._dataset, level) for level in self.target.levels]

    @cached_property
    def coarsest_labels(self) -> "FrameLabels | None":
        """The labels of the vocabulary's coarsest level, or None if that is the primary level."""
        coarsest_target = self.target.coarsest_target
        return FrameLabels(self._dataset, coarsest_target.level) if coarsest_target else None

    @cached_property
    def fingerprint(self) -> str:
        """The hash of the labels of all levels and of the class structure, without class names.

        The hashed bytes are a stored format: changing them invalidates every stage of every run.
        """
        target = self.target
        if target.level == "triplet":
            class_structure = _format_triplets(target.actions.triplets)
        else:
            class_structure = str(target.is_single_label)
        digest = hashlib.sha256(self.multi_hot.tobytes())
        digest.update(f"({class_structure}, {target.head_sizes})".encode())
        if target.auxiliary_levels:
            for labels in self.level_labels:
                digest.update(labels.fingerprint.encode() + labels.label_mask.numpy().tobytes())
        return digest.hexdigest()

    def get_component_multi_hot(self, component: Component) -> BoolArray:
        """Return the `[frame_count, num_classes]` labels of a triplet component.

        For `i`, `v` and `t`, a class that occurs in no triplet has a column too.
        """
        actions = self.target.actions
        component_indices = actions.get_component_indices(component)
        reduced = reduce_to_component(self.multi_hot.T, component_indices).T
        if len(component) > 1:
            return reduced
        multi_hot = np.zeros((len(reduced), len(actions.names(component))), bool)
        multi_hot[:, sorted(set(component_indices))] = reduced
        return multi_hot

    def build_targets(self) -> Tensor:
        """Return the float32 `[frame_count, target.outputs]` training targets, each 0 or 1."""
        if self.target.level == "triplet":
            heads = [self.get_component_multi_hot(head) for head in ACTION_HEADS]
        else:
            heads = [self.multi_hot]
        return torch.from_numpy(np.concatenate(heads, axis=1)).float()

    def compute_validation_score(self, logits: Tensor, component: Component = "ivt") -> float:
        """Compute the level's main metric, as `lls48.evaluate` defines it.

        Args:
            logits: `[frame_count, output_count]` on the CPU, whose first columns are the classes.
            component: For triplets, the component whose classes `logits` holds.
        """
        y_true = self.multi_hot if component == "ivt" else self.get_component_multi_hot(component)
        y_score = logits[:, : y_true.shape[1]].numpy()
        videos = self._dataset.get_group_slices("video")
        if self.target.is_single_label:
            return compute_video_accuracy(y_true.argmax(1), y_score.argmax(1), videos)
        if self.target.level != "triplet":
            videos = [slice(None)]  # The mAP of a multi-label workflow level pools all videos.
        elif component == "ivt":
            y_true = y_true & self.target.actions.non_null_mask
        return compute_video_map(y_true.T, y_score.T, videos)


def _format_triplets(triplets: Sequence[Triplet]) -> str:
    entries = [
        f"Triplet(instrument={triplet.instrument}, verb={triplet.verb}, "
        f"target={triplet.target}, null={triplet.null})"
        for triplet in triplets
    ]
    return f"({entries[0]},)" if len(entries) == 1 else f"({', '.join(entries)})"

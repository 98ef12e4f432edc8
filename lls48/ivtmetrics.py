"""Replacements for the `Recognition` and `Disentangle` classes of the `ivtmetrics` package.

Write `from lls48 import ivtmetrics`. Public names and parameters are those of the original.
"""

from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict, cast, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lls48.datasets.catalog import load_cholec_actions, load_lls48_actions
from lls48.errors import ConfigurationError, InputError
from lls48.metrics.aggregation import nanmean
from lls48.metrics.ranking import (
    compute_average_precision,
    compute_positive_ranks,
    reduce_to_component,
)
from lls48.metrics.types import BoolArray, FloatArray, IndexArray, ScoreArray
from lls48.schema import Actions, Component, Vocabulary

if TYPE_CHECKING:
    from lls48.data.dataset import Dataset

    TripletSource = Dataset | Vocabulary | Actions | Literal["lls48", "cholect45", "cholect50"]

_ACTION_LOADERS = {
    "lls48": load_lls48_actions,
    "cholect45": load_cholec_actions,
    "cholect50": load_cholec_actions,
}
_BANK_COLUMNS = ("ivt", "i", "v", "t", "iv", "it")


class _Batch(NamedTuple):
    """Labels and scores of shape `[num_classes, frame_count]`."""

    y_true: BoolArray
    y_score: ScoreArray


class AveragePrecision(TypedDict):
    """Each class's AP, which is NaN for a class without positives, and the mean of the others."""

    AP: FloatArray
    mAP: float


class Disentangle:
    """Derives the labels or scores of a component from those of the triplets.

    Args:
        url: Ignored, as in the original.
        vocabulary: A `Dataset`, its vocabulary, or `"lls48"`. Defaults to Cholec's triplets.
    """

    def __init__(self, url: str = "maps.txt", vocabulary: "TripletSource | None" = None) -> None:
        self._actions = _resolve_actions(vocabulary, num_classes=None)
        self.num_class = len(self._actions.triplets) if self._actions else 0

    def extract(self, inputs: ArrayLike, component: str = "i") -> NDArray[Any]:
        """Reduce `[frame_count, triplet_count]` labels or scores to the classes of `component`."""
        component_indices = self._get_component_indices(component)
        values = np.asarray(inputs)
        if values.shape[1:] != (self.num_class,):
            raise InputError(
                f"inputs has shape {list(values.shape)}, not [frame_count, {self.num_class}]. For "
                "other triplets, pass vocabulary='lls48' or your dataset's vocabulary."
            )
        return reduce_to_component(values.T, component_indices).T

    def decompose(self, inputs: ArrayLike, component: str) -> list[Any]:
        """Apply `extract` to one frame."""
        return list(self.extract(np.asarray(inputs)[None], component)[0])

    @property
    def bank(self) -> IndexArray:
        """The class indices of each triplet, in the columns IVT, I, V, T, IV and IT."""
        return np.array([self._get_component_indices(component) for component in _BANK_COLUMNS]).T

    def map_file(self) -> IndexArray:
        """Return `bank`."""
        return self.bank

    def _require_actions(self) -> Actions:
        if self._actions is None:
            raise ConfigurationError(
                f"The components and null triplets of num_class={self.num_class} are unknown. "
                "Pass vocabulary='lls48' or your dataset's vocabulary."
            )
        return self._actions

    def _get_component_indices(self, component: str) -> tuple[int, ...]:
        if component not in get_args(Component):
            raise ConfigurationError(
                f"component={component!r} must be one of {', '.join(get_args(Component))}."
            )
        if component == "ivt":
            return tuple(range(self.num_class))
        return self._require_actions().get_component_indices(cast(Component, component))


class Detection:
    """Raises on construction: only the original package scores bounding boxes."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise NotImplementedError(
            "lls48.ivtmetrics does not score detections. Use the original for them: run "
            "`pip install ivtmetrics` and write `from ivtmetrics import Detection`."
        )


class Recognition(Disentangle):
    """Accumulates labels and scores video by video, and computes average precision (AP).

    Args:
        num_class: The number of triplets. Without `vocabulary`, 100 or `None` selects Cholec's
            triplets, and any other number means classes without components.
        ignore_null: Whether the AP of `ivt` always excludes the null triplets.
        vocabulary: Defines the components: a `Dataset`, its vocabulary, or `"lls48"`.

    Raises:
        InputError: If `num_class` contradicts `vocabulary`.
    """

    def __init__(
        self,
        num_class: int | None = None,
        ignore_null: bool = False,
        vocabulary: "TripletSource | None" = None,
    ) -> None:
        self._actions = _resolve_actions(vocabulary, num_classes=num_class)
        self.num_class = len(self._actions.triplets) if self._actions else num_class or 0
        if num_class not in (None, self.num_class):
            raise ConfigurationError(
                f"num_class={num_class} contradicts the {self.num_class} triplets of vocabulary."
            )
        self.ignore_null = ignore_null
        self.reset_global()

    def reset(self) -> None:
        """Discard the current video."""
        self._current_batches: list[_Batch] = []

    def reset_global(self) -> None:
        """Discard all videos."""
        self._finished_videos: list[_Batch] = []
        self.reset()

    def update(self, targets: ArrayLike, predictions: ArrayLike) -> None:
        """Append `[frame_count, num_class]` labels and scores to the current video.

        Raises:
            InputError: If a shape is invalid, a target is not 0 or 1, or a score is not finite.
        """
        labels = np.asarray(targets)
        scores = np.asarray(predictions)
        if labels.shape != scores.shape or labels.shape[1:] != (self.num_class,):
            raise InputError(
                f"targets and predictions must both have shape [frame_count, {self.num_class}], "
                f"not {list(labels.shape)} and {list(scores.shape)}."
            )
        y_true = labels != 0
        if len(invalid_labels := labels[y_true != labels]):
            raise InputError(
                f"targets must be 0 or 1, not {invalid_labels[0]}. The first argument is targets, "
                "and the second is predictions."
            )
        if not np.isfinite(scores).all():
            raise InputError("predictions must be finite, but contain NaN or infinity.")
        dtype = np.float32 if scores.dtype == np.float32 else np.float64
        # Both are copied, since callers reuse their buffers.
        self._current_batches.append(_Batch(y_true.T.copy(), np.array(scores.T, dtype, order="C")))

    def video_end(self) -> None:
        """Finish the current video, and start the next."""
        self._finished_videos = self._list_videos()
        self.reset()

    def compute_AP(self, component: str = "ivt", ignore_null: bool = False) -> AveragePrecision:
        """Compute AP over the frames since the last `video_end` or `reset`."""
        videos = [self._concatenate(self._current_batches)]
        return self._average_ap(videos, component, ignore_null=ignore_null)

    def compute_video_AP(
        self, component: str = "ivt", ignore_null: bool = False
    ) -> AveragePrecision:
        """Compute each class's AP in each video, averaged over the videos that have the class."""
        videos = self._list_videos() or [self._concatenate([])]
        return self._average_ap(videos, component, ignore_null=ignore_null)

    def compute_global_AP(
        self, component: str = "ivt", ignore_null: bool = False
    ) -> AveragePrecision:
        """Compute AP over the pooled frames of all videos."""
        return self._average_ap([self._pool_videos()], component, ignore_null=ignore_null)

    def topK(self, k: int = 5, component: str = "ivt") -> float:
        """Compute the fraction of positive labels among their frame's `k` highest scores."""
        ranks = compute_positive_ranks(*self._reduce_batch(self._pool_videos(), component))
        return float((ranks < k).mean()) if len(ranks) else 0.0

    def topClass(self, k: int = 10, component: str = "ivt") -> dict[int, float]:
        """Return the global AP of the `k` best classes, by class index."""
        class_ap = compute_average_precision(*self._reduce_batch(self._pool_videos(), component))
        best_classes = np.argsort(-class_ap, kind="stable")[:k].tolist()
        return {class_index: float(class_ap[class_index]) for class_index in best_classes}

    def aggregate_global_records(self) -> tuple[IndexArray, FloatArray]:
        """Return the `[frame_count, num_class]` labels and scores of all videos."""
        y_true, y_score = self._pool_videos()
        return y_true.T.astype(np.int64), y_score.T.astype(np.float64)

    @property
    def targets(self) -> IndexArray:
        """The labels of the current video."""
        return self._concatenate(self._current_batches).y_true.T.astype(np.int64)

    @property
    def predictions(self) -> FloatArray:
        """The scores of the current video."""
        return self._concatenate(self._current_batches).y_score.T.astype(np.float64)

    @property
    def global_targets(self) -> list[IndexArray]:
        """The labels of each finished video."""
        return [video.y_true.T.astype(np.int64) for video in self._finished_videos]

    @property
    def global_predictions(self) -> list[FloatArray]:
        """The scores of each finished video."""
        return [video.y_score.T.astype(np.float64) for video in self._finished_videos]

    def _list_videos(self) -> list[_Batch]:
        if not self._current_batches:
            return self._finished_videos
        return [*self._finished_videos, self._concatenate(self._current_batches)]

    def _pool_videos(self) -> _Batch:
        return self._concatenate(self._list_videos())

    def _concatenate(self, batches: list[_Batch]) -> _Batch:
        if len(batches) == 1:
            return batches[0]
        if not batches:
            return _Batch(np.empty((self.num_class, 0), bool), np.empty((self.num_class, 0)))
        return _Batch(
            np.hstack([batch.y_true for batch in batches]),
            np.hstack([batch.y_score for batch in batches]),
        )

    def _reduce_batch(self, batch: _Batch, component: str) -> _Batch:
        component_indices = self._get_component_indices(component)
        return _Batch(
            reduce_to_component(batch.y_true, component_indices),
            reduce_to_component(batch.y_score, component_indices),
        )

    def _average_ap(
        self, videos: list[_Batch], component: str, *, ignore_null: bool
    ) -> AveragePrecision:
        class_ap = nanmean(
            [compute_average_precision(*self._reduce_batch(video, component)) for video in videos]
        )
        if component == "ivt" and (ignore_null or self.ignore_null):
            class_ap = class_ap[self._require_actions().non_null_mask]
        return {"AP": class_ap, "mAP": nanmean(class_ap)}


def _resolve_actions(
    vocabulary: "Dataset | Vocabulary | Actions | str | None", *, num_classes: int | None
) -> Actions | None:
    if vocabulary is None:
        cholec_actions = load_cholec_actions()
        return cholec_actions if num_classes in (None, len(cholec_actions.triplets)) else None
    if isinstance(vocabulary, str):
        if vocabulary.casefold() not in _ACTION_LOADERS:
            raise ConfigurationError(
                f"vocabulary={vocabulary!r} must be one of {', '.join(_ACTION_LOADERS)}."
            )
        return _ACTION_LOADERS[vocabulary.casefold()]()
    return vocabulary if isinstance(vocabulary, Actions) else vocabulary.actions

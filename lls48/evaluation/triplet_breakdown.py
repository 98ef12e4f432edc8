"""The per-class and per-video triplet scores of a result."""

import numpy as np

from lls48.data.dataset import Dataset
from lls48.evaluation.evaluator import RunsByFold
from lls48.metrics.aggregation import average_per_class, nan_to_none, nanmean
from lls48.metrics.triplet import TripletScores
from lls48.schema import Actions, ClassScore, Component, VideoScore


def build_class_scores(
    actions: Actions, runs_by_fold: RunsByFold[TripletScores], component: Component
) -> tuple[ClassScore, ...]:
    """Build the AP and support of each class of `component` that is part of some triplet."""
    folds = runs_by_fold.values()
    class_ap = average_per_class([run.scores.video_ap[component] for run in runs] for runs in folds)
    video_support = np.concatenate([runs[0].scores.video_support[component] for runs in folds])
    component_indices = actions.get_component_indices(component)
    non_null_classes = set(np.array(component_indices)[actions.non_null_mask].tolist())
    class_names = actions.names(component)
    # Instruments, verbs and targets have a name for every index. Pairs have one for each column.
    is_named_by_index = len(component) == 1
    return tuple(
        ClassScore(
            number=class_index,
            name=class_names[class_index if is_named_by_index else column],
            null=class_index not in non_null_classes,
            ap=nan_to_none(class_ap[column]),
            support=int(video_support[:, column].sum()),
            videos=int(np.count_nonzero(video_support[:, column])),
        )
        for column, class_index in enumerate(sorted(set(component_indices)))
    )


def build_video_scores(
    dataset: Dataset, runs_by_fold: RunsByFold[TripletScores]
) -> tuple[VideoScore, ...]:
    """Build each video's AP over its non-null triplets, averaged over runs."""
    video_scores = []
    for fold_index, runs in runs_by_fold.items():
        alignment = runs[0].alignment
        video_ap = nanmean([run.scores.video_ap["ivt"] for run in runs])
        non_null_ap = video_ap[:, dataset.actions.non_null_mask]
        for frames, class_ap in zip(alignment.layout.video_slices, non_null_ap, strict=True):
            video_scores.append(
                VideoScore(
                    video=dataset.table["video"][alignment.frame_indices[frames.start]].as_py(),
                    fold=fold_index,
                    frames=frames.stop - frames.start,
                    classes=int(np.isfinite(class_ap).sum()),
                    ap_ivt=nan_to_none(nanmean(class_ap)),
                )
            )
    return tuple(video_scores)

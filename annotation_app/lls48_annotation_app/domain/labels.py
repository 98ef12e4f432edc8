"""The labels of one clip: validation, merging and formatting."""

from itertools import groupby

from lls48.schema import LevelName, Vocabulary
from lls48_annotation_app.domain.errors import InvalidLabelsError

type FrameLabel = tuple[int, ...] | None
"""The sorted class indices of one frame at one level. `None` is missing, and `()` is no action."""
type ClipLabels = dict[LevelName, tuple[FrameLabel, ...]]
"""For each level, one label per frame."""


def create_blank_labels(template: ClipLabels) -> ClipLabels:
    """Return missing labels with the levels and the frame count of `template`."""
    return {level: (None,) * len(frame_labels) for level, frame_labels in template.items()}


def is_blank(labels: ClipLabels) -> bool:
    """Return whether the label of every frame is missing, at every level."""
    return labels == create_blank_labels(labels)


def get_incomplete_levels(labels: ClipLabels) -> list[LevelName]:
    """Return the levels at which the label of any frame is missing."""
    return [level for level, frame_labels in labels.items() if None in frame_labels]


def get_class_indices(frame_labels: tuple[FrameLabel, ...]) -> set[int]:
    """Return the classes that occur in any frame."""
    return {class_index for label in frame_labels for class_index in label or ()}


def merge_agreed_labels(versions: list[ClipLabels]) -> ClipLabels:
    """Return the labels on which all `versions` agree, with `None` wherever they differ."""
    return {
        level: tuple(
            candidates[0] if len(set(candidates)) == 1 else None
            for candidates in zip(*(version[level] for version in versions), strict=True)
        )
        for level in versions[0]
    }


def validate_labels(labels: ClipLabels, template: ClipLabels, vocabulary: Vocabulary) -> ClipLabels:
    """Validate labels that a client sent, and normalize them.

    Args:
        labels: The labels to validate. Frames may be missing their label.
        template: The clip's stored labels, which define its levels and its frame count.
        vocabulary: The project's vocabulary.

    Returns:
        `labels` in the level order of `template`, with sorted and deduplicated class indices.

    Raises:
        InvalidLabelsError: If the levels or frame counts differ from `template`, a class index is
            out of range, or a frame of a single-label level does not have exactly one class.
    """
    frame_counts = _count_frames(labels)
    expected_frame_counts = _count_frames(template)
    if frame_counts != expected_frame_counts:
        raise InvalidLabelsError(
            f"The labels have frame counts {frame_counts}, but the clip has "
            f"{expected_frame_counts}."
        )
    for level, frame_labels in labels.items():
        num_classes = len(vocabulary.names(level))
        for class_index in get_class_indices(frame_labels):
            if not 0 <= class_index < num_classes:
                raise InvalidLabelsError(
                    f"The {level} class index {class_index} is outside 0 to {num_classes - 1}."
                )
        is_single_label = all(label is None or len(label) == 1 for label in frame_labels)
        if not is_single_label and not vocabulary.is_multi_label(level):
            raise InvalidLabelsError(f"Each frame must have exactly one {level} class.")
    return {
        level: tuple(label and tuple(sorted(set(label))) for label in labels[level])
        for level in template
    }


def _count_frames(labels: ClipLabels) -> dict[LevelName, int]:
    return {level: len(frame_labels) for level, frame_labels in labels.items()}


class LabelFormatter:
    """Formats labels with class names, which it looks up once for many clips."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._class_names = {level: vocabulary.names(level) for level in vocabulary.levels}

    def format_clip(self, labels: ClipLabels) -> str:
        """Format all levels on one line. Blank labels give an empty string."""
        if is_blank(labels):
            return ""
        return " · ".join(self.format_level(level, labels[level]) for level in labels)

    def format_level(self, level: LevelName, frame_labels: tuple[FrameLabel, ...]) -> str:
        """Format one level, as `Access` or as `frames 1-2: Access; frame 3: Resection`."""
        if len(set(frame_labels)) == 1:
            return self._format_label(level, frame_labels[0])
        parts = []
        first_frame = 1
        for label, group in groupby(frame_labels):
            last_frame = first_frame + len(list(group)) - 1
            frame_range = f"frame {first_frame}"
            if last_frame > first_frame:
                frame_range = f"frames {first_frame}-{last_frame}"
            parts.append(f"{frame_range}: {self._format_label(level, label)}")
            first_frame = last_frame + 1
        return "; ".join(parts)

    def _format_label(self, level: LevelName, label: FrameLabel) -> str:
        if label is None:
            return "not labelled"
        return " | ".join(self._class_names[level][index] for index in label) or "none"

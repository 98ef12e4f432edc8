"""Write the predictions for one recording as a self-contained HTML timeline."""

__lazy_modules__ = ["cv2", "lls48.frames.image_io", "lls48.reporting.templates"]

import base64
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from lls48.evaluation.predictions import Predictions
from lls48.frames.image_io import RgbImage
from lls48.metrics.classification import DECISION_THRESHOLD, get_predicted_classes
from lls48.metrics.segmental import find_events
from lls48.metrics.types import BoolArray, FloatArray
from lls48.outputs import TIMELINE, write_output_text
from lls48.reporting.templates import render_template
from lls48.schema import LevelName, Vocabulary

MAX_TRIPLET_LANES = 20
THUMBNAIL_WIDTH = 192
AXIS_LABEL_COUNT = 4


@dataclass(frozen=True, kw_only=True)
class Lane:
    """The row of one class in a timeline."""

    class_index: int
    name: str
    total_seconds: float
    intervals: list[tuple[float, float]]
    """The start and duration of each event, in seconds."""


def write_timeline(
    path: Path,
    predictions: Predictions,
    instrument_scores: FloatArray | None,
    vocabularies: Mapping[LevelName, Vocabulary],
    time_edges: FloatArray,
    thumbnails: Sequence[tuple[float, str | None]],
) -> None:
    """Write a page with one lane for each predicted class.

    Args:
        path: The `.html` file. Only an earlier timeline is overwritten.
        predictions: Probabilities for the sampled frames, in temporal order.
        instrument_scores: Instrument probabilities of shape `[frame_count, instrument_count]`.
        vocabularies: The vocabulary of each predicted level.
        time_edges: `[frame_count + 1]` seconds. Frame `i` lasts from edge `i` to edge `i + 1`.
        thumbnails: Pairs of a time and a result of `encode_thumbnail`, or None for a withheld
            image. If there are none, the axis shows only times.
    """
    duration = float(time_edges[-1])
    page = render_template(
        "timeline.html",
        predictions=predictions,
        duration=duration,
        sections=build_sections(predictions, instrument_scores, vocabularies, time_edges),
        has_thumbnails=bool(thumbnails),
        axis_labels=thumbnails or [(time, None) for time in _choose_axis_times(duration)],
        format_time=_format_time,
    )
    write_output_text(path, page, TIMELINE)


def build_sections(
    predictions: Predictions,
    instrument_scores: FloatArray | None,
    vocabularies: Mapping[LevelName, Vocabulary],
    time_edges: FloatArray,
) -> dict[str, list[Lane]]:
    """Build the lanes of each section by its title, from the arguments of `write_timeline`."""
    sections = {}
    for level, scores in sorted(predictions.levels.items()):
        vocabulary = vocabularies[level]
        class_names = vocabulary.names(level)
        if vocabulary.is_multi_label(level):
            y_pred = np.ascontiguousarray(scores.T >= DECISION_THRESHOLD)
        else:
            y_pred = get_predicted_classes(scores) == np.arange(len(class_names))[:, None]
        if level == "triplet" and (actions := vocabulary.actions):
            if instrument_scores is not None:
                is_visible = instrument_scores.T >= DECISION_THRESHOLD
                sections["Instruments"] = _build_lanes(is_visible, actions.instruments, time_edges)
            lanes = _build_lanes(y_pred & actions.non_null_mask[:, None], class_names, time_edges)
            lanes.sort(key=lambda lane: -lane.total_seconds)
            sections["Actions, longest first"] = lanes[:MAX_TRIPLET_LANES]
        else:
            sections[f"{level.title()}s"] = _build_lanes(y_pred, class_names, time_edges)
    return sections


def encode_thumbnail(image: RgbImage) -> str:
    """Resize `image` to `THUMBNAIL_WIDTH`, and encode it as a base64 JPEG."""
    height = max(1, THUMBNAIL_WIDTH * image.shape[0] // image.shape[1])
    thumbnail = cv2.resize(image, (THUMBNAIL_WIDTH, height), interpolation=cv2.INTER_AREA)
    _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(thumbnail, cv2.COLOR_RGB2BGR))
    return base64.b64encode(jpeg.tobytes()).decode()


def _build_lanes(
    y_pred: BoolArray, class_names: Sequence[str], time_edges: FloatArray
) -> list[Lane]:
    """Build a lane for each class that occurs in a `[num_classes, frame_count]` array."""
    lanes = []
    for class_index in np.flatnonzero(y_pred.any(axis=1)).tolist():
        starts, lengths = find_events(y_pred[class_index, None])
        durations = time_edges[starts + lengths] - time_edges[starts]
        lanes.append(
            Lane(
                class_index=class_index,
                name=class_names[class_index],
                total_seconds=durations.sum(),
                intervals=np.column_stack([time_edges[starts], durations]).round(2).tolist(),
            )
        )
    return lanes


def _choose_axis_times(duration: float) -> range:
    return range(0, math.ceil(duration), max(1, math.ceil(duration / AXIS_LABEL_COUNT)))


def _format_time(total_seconds: float) -> str:
    total_minutes, seconds = divmod(round(total_seconds), 60)
    hours, minutes = divmod(total_minutes, 60)
    return f"{hours}:{minutes:02d}:{seconds:02d}"

"""Predict a video file, using only folds that were not trained on it."""

__lazy_modules__ = ["lls48.reporting.timeline", "lls48.video.out_of_body"]

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lls48.errors import ConfigurationError
from lls48.evaluation.ensemble import average_by_level
from lls48.evaluation.predictions import Predictions
from lls48.frames.image_io import RgbImage
from lls48.metrics.types import FloatArray
from lls48.outputs import TIMELINE, check_output_file
from lls48.reporting.timeline import encode_thumbnail, write_timeline
from lls48.schema.sampling import Sampling
from lls48.utils.parallel import map_in_order
from lls48.video.out_of_body import detect_out_of_body
from lls48.video.recording import Recording
from lls48.video.sampling import sample_frames
from lls48_baselines.config import Precision, parse_precision
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.data.video_frames import VideoFrameSource
from lls48_baselines.engine.runtime import Runtime
from lls48_baselines.inference.ensemble import ModelEnsemble, predict_fold_logits
from lls48_baselines.inference.video_leakage import RecordingMatcher
from lls48_baselines.postprocessing.probabilities import (
    LevelProbabilities,
    compute_instrument_probabilities,
    compute_probabilities,
)
from lls48_baselines.runs.trained_model import TrainedModel

THUMBNAIL_COUNT = 10


def predict_video(
    models: Sequence[TrainedModel],
    video: str | Path,
    timeline: str | Path | None = None,
    precision: Precision | None = None,
    thumbnails: bool = False,
    *,
    runtime: Runtime | None = None,
) -> Predictions:
    """Predict `video`, averaging over the folds that were not trained on it, then over models.

    Args:
        models: Models from `open_models`, trained on equally sampled video.
        video: A video file.
        timeline: An HTML page to write.
        precision: Autocast precision. `None` uses each model's configured precision.
        thumbnails: Whether the page embeds frames of `video`.
        runtime: The device and process group. The default is created from the environment.

    Returns:
        A `[frame_count, num_classes]` array of probabilities for each level. A frame's id is
        `recording/` and its time in seconds.

    Raises:
        DataLeakageError: If every fold of a model was trained on `video`.
        InputError: If `video` is unreadable, `timeline` may not be replaced, or the models differ
            in their classes or sampling.
    """
    if timeline:
        check_output_file(Path(timeline), TIMELINE)
    precision = parse_precision(precision) if precision else None
    ensemble = ModelEnsemble(models)
    sampling = _get_shared_sampling(models)
    recording = Recording.open(Path(video))
    runtime = runtime or Runtime()

    model_probabilities = []
    instrument_probabilities = []
    notes = []
    with tempfile.TemporaryFile() as spool_file:
        sizes = [size for model in models for size in model.sizes]
        source = VideoFrameSource(recording, sampling, sizes, spool_file)
        matcher = RecordingMatcher(recording, source, sampling)
        held_out_folds = [matcher.find_held_out_folds(model) for model in models]
        for model, fold_indices in zip(models, held_out_folds, strict=True):
            if len(fold_indices) < len(model.folds):
                notes.append(
                    f"{model.name} was trained on this recording, so only the folds that held it "
                    f"out predict it: {', '.join(map(str, fold_indices))}."
                )
            model_runtime = runtime.with_precision(precision or model.precision)
            levels, instruments = _average_over_folds(model, fold_indices, source, model_runtime)
            model_probabilities.append(levels)
            if instruments is not None:
                instrument_probabilities.append(instruments)

    predictions = ensemble.build_predictions(source.layout.frame_ids, model_probabilities, notes)
    if timeline and runtime.is_main_process:
        write_timeline(
            Path(timeline),
            predictions,
            np.mean(instrument_probabilities, axis=0) if instrument_probabilities else None,
            ensemble.vocabularies,
            source.time_edges,
            _extract_thumbnails(recording, source, sampling.step) if thumbnails else [],
        )
    return predictions


def _get_shared_sampling(models: Sequence[TrainedModel]) -> Sampling:
    first_model = models[0]
    for model in models:
        if model.sampling != first_model.sampling:
            raise ConfigurationError(
                f"{first_model.name} and {model.name} were trained on differently sampled video "
                f"({first_model.sampling} and {model.sampling}). Run them separately."
            )
    return first_model.sampling


def _average_over_folds(
    model: TrainedModel, fold_indices: Sequence[int], source: VideoFrameSource, runtime: Runtime
) -> tuple[LevelProbabilities, FloatArray | None]:
    """Return the probabilities of each level and, for a triplet model, of its instrument head."""
    frames = FrameSequence(source, model.size, model.window_length)
    fold_logits = [predict_fold_logits(model, index, frames, runtime) for index in fold_indices]
    fold_probabilities = [
        compute_probabilities(logits, model.target, frames, model.smoothing_window)
        for logits in fold_logits
    ]
    instrument_probabilities = None
    if model.target.level == "triplet":
        fold_instruments = [
            compute_instrument_probabilities(logits, model.target, frames, model.smoothing_window)
            for logits in fold_logits
        ]
        instrument_probabilities = np.mean(fold_instruments, axis=0)
    return average_by_level(fold_probabilities), instrument_probabilities


def _extract_thumbnails(
    recording: Recording, source: VideoFrameSource, step: float
) -> list[tuple[float, str | None]]:
    """Return evenly spaced frames with their start times. An out-of-body frame is None."""

    def encode_if_in_body(image: RgbImage) -> str | None:
        return None if detect_out_of_body(image) else encode_thumbnail(image)

    def extract_thumbnail(row: int) -> tuple[float, str | None]:
        samples = sample_frames(recording.spans, source.times[row], step, 1, encode_if_in_body)
        return source.time_edges[row], samples[0].value if samples else None

    rows = np.unique(np.arange(THUMBNAIL_COUNT) * len(source.times) // THUMBNAIL_COUNT)
    return list(map_in_order(extract_thumbnail, rows.tolist()))

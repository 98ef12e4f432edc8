"""Import a prediction file as suggestions, and score each clip for label errors."""

from pathlib import Path

import numpy as np

from lls48.datasets.parsing.conventions import ConventionError
from lls48.errors import InputError
from lls48.evaluation.alignment import find_frame_indices
from lls48.evaluation.prediction_readers import read_predictions
from lls48.metrics.types import ScoreArray
from lls48.schema import LevelName, Vocabulary
from lls48_annotation_app.domain.roles import CLI_USER
from lls48_annotation_app.domain.suggestions import LogOdds
from lls48_annotation_app.storage import audit_log, clips, suggestions
from lls48_annotation_app.storage.dataset_view import load_unlabeled_dataset
from lls48_annotation_app.storage.frames import load_frame_clip_ids
from lls48_annotation_app.storage.project import Project

PROBABILITY_EPSILON = 1e-12
HARD_LABEL_PROBABILITY = 0.99
"""The probability that is assumed for a class predicted without scores."""


def import_predictions(project: Project, path: Path) -> int:
    """Replace the project's suggestions by the predictions in a file.

    Args:
        project: The project.
        path: A prediction file. Repeated predictions of a frame are averaged as log-odds.

    Returns:
        The number of clips that now have suggestions: those with a prediction for every frame.

    Raises:
        InputError: If the file is invalid, has other classes, or covers no complete clip.
    """
    with project.begin_read() as db:
        dataset = load_unlabeled_dataset(db)
        frame_clip_ids = np.array(load_frame_clip_ids(db))
    try:
        predictions = read_predictions(path, dataset)
        predictions.check_vocabulary(dataset)
    except ConventionError as error:
        # Its hint names options of `lls48 evaluate`, which `lls48 review suggest` does not have.
        raise ConventionError(f"{error} Write the file with the project's numbering.") from None

    frame_indices = find_frame_indices(predictions, dataset)
    prediction_counts = np.bincount(frame_indices, minlength=len(dataset))
    clip_starts = np.flatnonzero(np.diff(frame_clip_ids, prepend=0))
    clip_ids = frame_clip_ids[clip_starts].tolist()
    is_clip_covered = np.minimum.reduceat(prediction_counts, clip_starts) > 0
    if not is_clip_covered.any():
        raise InputError(f"{path} does not predict every frame of any clip in this project.")

    rows = []
    for level, scores in predictions.levels.items():
        log_odds = _convert_to_log_odds(scores, dataset.vocabulary, level)
        frame_log_odds = np.zeros((len(dataset), log_odds.shape[1]))
        np.add.at(frame_log_odds, frame_indices, log_odds)
        frame_log_odds /= prediction_counts.clip(min=1)[:, None]
        clip_log_odds = np.split(frame_log_odds, clip_starts[1:])
        for clip_index in np.flatnonzero(is_clip_covered):
            rows.append((clip_ids[clip_index], level, clip_log_odds[clip_index]))
    with project.begin_write() as db:
        suggestions.replace_predictions(db, rows)
        clips.refresh_label_error_scores(db)
        source_name = predictions.provenance.method or path.name
        audit_log.append_event(db, CLI_USER, "import suggestions", source_name)
    return int(is_clip_covered.sum())


def _convert_to_log_odds(scores: ScoreArray, vocabulary: Vocabulary, level: LevelName) -> LogOdds:
    """Convert class indices, probabilities or, if any score is outside 0 to 1, logits."""
    values = np.asarray(scores, float)
    if values.ndim == 1:
        num_classes = len(vocabulary.names(level))
        one_hot = values[:, None] == np.arange(num_classes)
        other_probability = (1 - HARD_LABEL_PROBABILITY) / num_classes
        probabilities = np.where(one_hot, HARD_LABEL_PROBABILITY, other_probability)
    elif values.min() >= 0 and values.max() <= 1:
        probabilities = values
    elif vocabulary.is_multi_label(level):
        probabilities = np.exp(values - np.logaddexp(0, values))  # Sigmoid.
    else:
        probabilities = np.exp(values - np.logaddexp.reduce(values, axis=1)[:, None])  # Softmax.
    probabilities = probabilities.clip(PROBABILITY_EPSILON, 1 - PROBABILITY_EPSILON)
    return np.asarray(np.log(probabilities) - np.log1p(-probabilities))

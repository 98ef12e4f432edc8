"""Read prediction files in every supported format."""

from lls48.evaluation.prediction_readers.dispatch import (
    is_keyed_by_video,
    read_predictions,
    resolve_prediction_path,
)

__all__ = [
    "is_keyed_by_video",
    "read_predictions",
    "resolve_prediction_path",
]

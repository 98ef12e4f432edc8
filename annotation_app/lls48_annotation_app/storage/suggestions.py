"""The stored predictions of a model, and the class offsets that are derived from them."""

from collections.abc import Iterable, Mapping

import numpy as np

from lls48.schema import LevelName
from lls48_annotation_app.domain.clip_state import ClipState
from lls48_annotation_app.domain.label_errors import ClassOffsets
from lls48_annotation_app.domain.suggestions import ClipPredictions, LogOdds
from lls48_annotation_app.storage.database import Database

LOG_ODDS_DTYPE = "<f2"


def load_predictions(db: Database, clip_id: int) -> ClipPredictions:
    """Return the model's predictions for a clip, which are empty if none were imported."""
    blobs = db.fetch_dict("SELECT level, log_odds FROM suggestions WHERE clip_id = ?", clip_id)
    frame_count = db.fetch_value("SELECT count(*) FROM frames WHERE clip_id = ?", clip_id)
    return {
        level: np.frombuffer(blob, LOG_ODDS_DTYPE).reshape(frame_count, -1).astype(float)
        for level, blob in blobs.items()
    }


def load_visible_predictions(db: Database, clip_id: int, state: ClipState) -> ClipPredictions:
    """Return the predictions that users may see, which are none during blind labeling."""
    return {} if state.is_blinded else load_predictions(db, clip_id)


def replace_predictions(db: Database, rows: Iterable[tuple[int, LevelName, LogOdds]]) -> None:
    """Replace all predictions by `rows` of clip ID, level and per-frame log-odds."""
    db.execute("DELETE FROM suggestions")
    db.executemany(
        "INSERT INTO suggestions (clip_id, level, log_odds) VALUES (?, ?, ?)",
        (
            (clip_id, level, log_odds.astype(LOG_ODDS_DTYPE).tobytes())
            for clip_id, level, log_odds in rows
        ),
    )


def load_class_offsets(db: Database) -> ClassOffsets:
    """Return the offset of every class in the vocabulary, which is 0 unless one is stored."""
    vocabulary = db.vocabulary
    offsets = {level: np.zeros(len(vocabulary.names(level))) for level in vocabulary.levels}
    rows = db.execute("SELECT level, class_index, log_odds FROM class_offsets")
    for level, class_index, offset in rows:
        offsets[level][class_index] = offset
    return offsets


def replace_class_offsets(db: Database, offsets: Mapping[tuple[LevelName, int], float]) -> None:
    """Replace all class offsets by the result of `compute_class_offsets`."""
    db.execute("DELETE FROM class_offsets")
    db.executemany(
        "INSERT INTO class_offsets (level, class_index, log_odds) VALUES (?, ?, ?)",
        [(level, class_index, offset) for (level, class_index), offset in offsets.items()],
    )

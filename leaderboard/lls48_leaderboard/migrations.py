"""Read a board's stored documents, upgrading those that earlier versions wrote.

This is the only module that knows earlier formats. Reading never rewrites a file.
"""

import json
from pathlib import Path
from typing import get_args

from pydantic import BaseModel, RootModel

from lls48.schema import LevelName
from lls48.schema.migrations import Document
from lls48.utils.serialization import parse_record, read_record
from lls48_leaderboard.schema import TrackRecord


def read_upgraded_record[Model: BaseModel](path: Path, model: type[Model]) -> Model:
    """Read a file of a board as the current version of `model`.

    Raises:
        InputError: If the file is invalid, or has a newer `format_version`.
    """
    if model is not TrackRecord:
        return read_record(path, model)
    document = read_record(path, RootModel[Document]).root
    return parse_record(json.dumps(_add_level_folds(document)), model, path)


def _add_level_folds(track: Document) -> Document:
    """Give every level the track's `folds`, if `level_folds` is missing or empty.

    `track.json` has no `format_version`. Rescoring with lls48 0.1 stored a missing value as `{}`.
    """
    if track.get("level_folds"):
        return track
    return track | {"level_folds": dict.fromkeys(get_args(LevelName), track.get("folds"))}

"""Read predictions in Cholec80's text format, with a frame number and a phase on each line."""

from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from lls48.data.columns import MISSING_LABEL
from lls48.data.dataset import Dataset
from lls48.datasets.parsing.phase_files import PhaseFile, has_cholec_phases, read_phase_file
from lls48.errors import FileFormatError
from lls48.evaluation.errors import PredictionMismatchError
from lls48.evaluation.prediction_readers.frame_sampling import NumberedFile, sample_frames
from lls48.evaluation.prediction_readers.request import ReadRequest
from lls48.evaluation.predictions import Predictions
from lls48.metrics.types import IndexArray
from lls48.utils.text import format_truncated_list


def read_phase_files(request: ReadRequest, paths_by_video: Mapping[str, Path]) -> Predictions:
    """Read one phase file for each video, at one frame per second."""
    _check_cholec_phases(request.dataset)
    files = {video: read_phase_file(path, request.limits) for video, path in paths_by_video.items()}
    numbered_files = {
        video: NumberedFile(
            path=file.path,
            frame_numbers=file.frame_numbers,
            stated_fps=1 if file.is_numbered_in_seconds else request.conventions.fps,
            stated_first_frame=request.conventions.first_frame,
        )
        for video, file in files.items()
    }
    samples = sample_frames(request, numbered_files)
    frame_ids = [frame_id for sample in samples.values() for frame_id in sample.frame_ids]
    phases = [files[video].phases[sample.row_indices] for video, sample in samples.items()]
    return _build_predictions(request, files.values(), frame_ids, np.concatenate(phases))


def read_concatenated_phase_file(request: ReadRequest) -> Predictions | None:
    """Read a phase file of all test videos, which may omit the last frame of every video.

    Returns:
        None if the row count fits neither layout, or the split has only one test video.
    """
    dataset = request.dataset
    file = read_phase_file(request.path, request.limits)
    is_test = dataset.get_test_fold_indices(request.split) >= 0
    is_last_frame = np.zeros(len(dataset), bool)
    is_last_frame[[frames.stop - 1 for frames in request.video_slices.values()]] = True
    video_count = (is_test & is_last_frame).sum()
    if video_count < 2:
        return None
    for frame_mask in (is_test, is_test & ~is_last_frame):
        if frame_mask.sum() == len(file.phases):
            frame_ids = [dataset.frame_ids[index] for index in np.flatnonzero(frame_mask).tolist()]
            request.notes.append(
                f"The rows were read as the {video_count} test videos, joined in ascending order."
            )
            _check_cholec_phases(dataset)
            return _build_predictions(request, [file], frame_ids, file.phases)
    return None


def _check_cholec_phases(dataset: Dataset) -> None:
    if not has_cholec_phases(dataset):
        raise PredictionMismatchError(
            f"Phase files require the phases of Cholec80 in its order, which {dataset.name} does "
            "not have. Provide a table with a frame_id column, or a .npy file for each video."
        )


def _build_predictions(
    request: ReadRequest, files: Collection[PhaseFile], frame_ids: list[str], phases: IndexArray
) -> Predictions:
    missing_ids = [frame_ids[row] for row in np.flatnonzero(phases == MISSING_LABEL)]
    if missing_ids:
        raise FileFormatError(
            f"{request.path} has no phase for {format_truncated_list(missing_ids)}."
        )
    has_names = all(file.has_names for file in files)
    if not has_names and any(file.has_names for file in files):
        raise FileFormatError(
            f"{request.path} mixes files of phase names with files of phase numbers. Use one "
            "format."
        )
    return Predictions(
        frame_ids,
        phase=phases,
        classes={"phase": request.dataset.vocabulary.names("phase")} if has_names else {},
        source=str(request.path),
        notes=tuple(request.notes),
    )

"""Run the steps that turn recordings into a dataset of clips."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lls48.clipping import state
from lls48.clipping.detector_scores import read_flagged_times
from lls48.clipping.duplicates import find_duplicate_procedures
from lls48.clipping.extraction import screen_stored_playable
from lls48.clipping.inputs import Procedure, list_video_files, open_procedures
from lls48.clipping.planning import assign_case_names, plan_clips
from lls48.clipping.pseudonyms import (
    DuplicateRecordingError,
    load_pseudonym_map,
    resolve_key_path,
    write_pseudonym_map,
)
from lls48.clipping.runner import extract_clips
from lls48.clipping.writer import check_extendable, write_tables
from lls48.errors import ConfigurationError, InputError
from lls48.utils.files import remove_temporary_files
from lls48.utils.locking import lock_directory
from lls48.utils.output_directory import check_output_directory
from lls48.utils.parallel import map_in_order
from lls48.utils.text import format_truncated_list
from lls48.video.ffmpeg_process import require_ffmpeg
from lls48.video.playable import require_encoder
from lls48.video.recording import Recording

logger = logging.getLogger(__name__)

MAX_CLIP_SECONDS = 600


@dataclass(frozen=True, kw_only=True)
class ClippingResult:
    """The outcome of `cut_clips`. Counts include what earlier calls added to the dataset."""

    procedure_count: int
    clip_count: int
    flagged_clip_count: int
    key_path: Path
    errors: list[InputError]
    """One for each procedure that was skipped, and each recording that has no detector scores."""


def cut_clips(
    videos: Sequence[str | Path],
    output_directory: str | Path,
    *,
    interval_seconds: int = 90,
    clip_seconds: int = 5,
    should_join: bool = False,
    should_write_playable: bool = True,
    key_path: Path | None = None,
    scores_path: Path | None = None,
) -> ClippingResult:
    """Add evenly spaced clips of `videos` to an unlabeled dataset. A repeated call resumes.

    An unusable recording is reported in `ClippingResult.errors`, and the others are finished.

    Args:
        videos: Video files, or directories of them.
        output_directory: A new directory, or a dataset that this function created.
        interval_seconds: The time from the start of one clip to the start of the next.
        clip_seconds: The length of a clip, which has one frame per second.
        should_join: Whether the videos are one procedure, in the given order.
        should_write_playable: Whether to write an MP4 of each clip for the review app.
        key_path: The file that maps case names to recordings. By default, it is
            `OUTPUT_DIRECTORY.key.json`. It must be outside `output_directory`.
        scores_path: A table of an out-of-body detector's scores, which adds flags.

    Raises:
        ConfigurationError: If `clip_seconds` is out of range, or the key file does not match.
        MissingDependencyError: If ffmpeg or its encoder is missing.
        OutputExistsError: If `output_directory` cannot be extended.
        InputError: If no recording is usable.
    """
    _check_clip_seconds(clip_seconds, interval_seconds)
    require_ffmpeg()
    if should_write_playable:
        require_encoder()
    root = Path(output_directory)
    video_paths = list_video_files(videos)
    check_output_directory(root, [state.STATE_DIRECTORY])
    key_path = resolve_key_path(root, key_path)
    rendering_version = state.read_rendering_version(root)

    path_groups = [video_paths] if should_join else [[path] for path in video_paths]
    procedures, errors = open_procedures(path_groups, clip_seconds, rendering_version)
    if not procedures:
        raise _combine_errors(errors)
    recordings = [recording for procedure in procedures for recording in procedure.recordings]
    flagged_times = read_flagged_times(scores_path, recordings) if scores_path else {}

    with lock_directory(root, "cutting clips", wait=False):
        check_extendable(root)
        remove_temporary_files(root)
        state.write_rendering_version(root, rendering_version)
        _warn_of_outdated_rendering(root, recordings)

        dataset_id = state.read_dataset_id(root)
        pseudonyms = load_pseudonym_map(key_path, dataset_id, interval_seconds, clip_seconds)
        pseudonyms, procedures_by_case, naming_errors = assign_case_names(pseudonyms, procedures)
        errors += naming_errors
        write_pseudonym_map(key_path, pseudonyms)
        state.write_dataset_id(root, pseudonyms.dataset_id)

        specs = plan_clips(procedures_by_case, interval_seconds, clip_seconds)
        errors_by_case = extract_clips(
            root, specs, flagged_times, should_write_playable=should_write_playable
        )
        errors += errors_by_case.values()
        extracted_cases = procedures_by_case.keys() - errors_by_case.keys()
        errors += _finish_cases(root, procedures_by_case, extracted_cases, interval_seconds)
        errors += [
            InputError(
                f"{scores_path} has no row for {recording.path}, so only the color test "
                "screened it."
            )
            for recording in recordings
            if scores_path and recording.path not in flagged_times
        ]

        clips = state.read_finished_clips(root)
        if not clips:
            raise _combine_errors(errors)
        clips = list(map_in_order(partial(screen_stored_playable, root), clips))
        # Every such dataset has a case VID01, so models distinguish datasets by name.
        dataset_name = f"Clips {pseudonyms.dataset_id[:8]}"
        write_tables(root, dataset_name, clips, are_adjacent=interval_seconds == clip_seconds)
        return ClippingResult(
            procedure_count=len(state.list_finished_cases(root)),
            clip_count=len(clips),
            flagged_clip_count=sum(bool(clip.flag_reasons) for clip in clips),
            key_path=key_path,
            errors=errors,
        )


def _check_clip_seconds(clip_seconds: int, interval_seconds: int) -> None:
    if not 1 <= clip_seconds <= min(interval_seconds, MAX_CLIP_SECONDS):
        raise ConfigurationError(
            f"The clip length ({clip_seconds} seconds) must be from 1 to {MAX_CLIP_SECONDS} "
            f"seconds, and at most the interval between clips ({interval_seconds} seconds).",
            hint="Change --length or --every.",
        )


def _warn_of_outdated_rendering(root: Path, recordings: Sequence[Recording]) -> None:
    affected_paths = [
        recording.path
        for recording in recordings
        if any(span.has_outdated_rendering for span in recording.spans)
    ]
    if affected_paths:
        logger.warning(
            "%s was created by an earlier version, whose frame conversion still applies so that "
            "all its frames match. Frames of %s therefore differ from a player's in color, aspect "
            "ratio or interlacing. For corrected frames, create a new dataset from all recordings.",
            root,
            format_truncated_list(affected_paths),
        )


def _finish_cases(
    root: Path,
    procedures_by_case: Mapping[str, Procedure],
    extracted_cases: set[str],
    interval_seconds: int,
) -> list[InputError]:
    """Mark new cases as finished, delete failed and duplicate ones, and report the duplicates."""
    finished_cases = state.list_finished_cases(root)
    new_cases = extracted_cases.difference(finished_cases)
    new_procedures = {case: procedures_by_case[case] for case in new_cases}
    original_by_duplicate = find_duplicate_procedures(
        root, finished_cases, new_procedures, interval_seconds
    )
    for case in new_cases - original_by_duplicate.keys():
        state.mark_case_finished(root, case)
    state.remove_unfinished_cases(root)

    paths_by_case = {case: procedure.path for case, procedure in procedures_by_case.items()}
    return [
        DuplicateRecordingError(
            f"{paths_by_case[duplicate]} shows the same frames as "
            f"{paths_by_case.get(original, original)}, and was skipped. One operation must not "
            "become two cases."
        )
        for duplicate, original in original_by_duplicate.items()
    ]


def _combine_errors(errors: Sequence[InputError]) -> InputError:
    """Return the only error, or one that has a line for each and all of their hints."""
    if len(errors) == 1:
        return errors[0]
    hints = dict.fromkeys(error.hint for error in errors if error.hint)
    message = "\n".join(map(str, errors)) or "No recording has all frames of a clip."
    return InputError(message, hint=" ".join(hints))

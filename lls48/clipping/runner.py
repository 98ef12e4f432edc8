"""Extract many clips in parallel. An error in one case does not stop the others."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from lls48.clipping.extraction import extract_clip
from lls48.clipping.planning import ClipSpec
from lls48.clipping.state import ClipManifest, write_clip_manifest
from lls48.datasets.plain import IMAGE_DIRECTORY
from lls48.errors import InputError
from lls48.metrics.types import FloatArray
from lls48.utils.files import check_free_space
from lls48.utils.parallel import map_in_order
from lls48.utils.progress import track_progress
from lls48.video.out_of_body import DETECTOR_REASON
from lls48.video.recording import compute_start_times

ESTIMATED_PNG_BYTES_PER_PIXEL = 1.5


def extract_clips(
    root: Path,
    specs: Sequence[ClipSpec],
    flagged_times: Mapping[Path, FloatArray],
    *,
    should_write_playable: bool,
) -> dict[str, InputError]:
    """Extract `specs` into the dataset in `root`, and add the detector's flags to their manifests.

    Args:
        root: The dataset's directory.
        specs: The clips. Those that are complete on disk are not decoded again.
        flagged_times: For each recording, the seconds that a detector scored as out of body.
        should_write_playable: Whether to write an MP4 of each clip.

    Returns:
        The first error of each case that failed. Its remaining clips are skipped.
    """
    required_bytes = _estimate_required_bytes(root, specs)
    check_free_space(root, required_bytes, "Choose an output directory on a larger disk")
    errors_by_case: dict[str, InputError] = {}

    def try_extract_clip(spec: ClipSpec) -> ClipManifest | None:
        if spec.case in errors_by_case:
            return None
        try:
            return extract_clip(root, spec, should_write_playable=should_write_playable)
        except InputError as error:
            errors_by_case.setdefault(spec.case, error)
            return None

    with track_progress("Cutting clips", len(specs)) as advance_progress:
        for spec, manifest in zip(specs, map_in_order(try_extract_clip, specs), strict=True):
            if (
                manifest
                and DETECTOR_REASON not in manifest.flag_reasons
                and _contains_flagged_time(spec, manifest, flagged_times)
            ):
                write_clip_manifest(root, manifest.with_flag_reasons([DETECTOR_REASON]))
            advance_progress(1)
    return errors_by_case


def _estimate_required_bytes(root: Path, specs: Sequence[ClipSpec]) -> int:
    pixel_count = 0
    for spec in specs:
        if not (root / IMAGE_DIRECTORY / spec.name).exists():
            rendering = spec.procedure.spans[0].rendering
            pixel_count += spec.frame_count * rendering.width * rendering.height
    return int(ESTIMATED_PNG_BYTES_PER_PIXEL * pixel_count)


def _contains_flagged_time(
    spec: ClipSpec, manifest: ClipManifest, flagged_times: Mapping[Path, FloatArray]
) -> bool:
    recordings = spec.procedure.recordings
    nominal_end = spec.start_second + spec.frame_count
    for recording, recording_start in zip(recordings, compute_start_times(recordings), strict=True):
        if recording.path in flagged_times:
            times = flagged_times[recording.path] + recording_start
            is_before_end = (times < nominal_end) | (times <= manifest.last_frame_time)
            if ((times >= spec.start_second) & is_before_end).any():
                return True
    return False

"""Detect a recording that the dataset already has in another container, encoding or length."""

from collections.abc import Collection, Mapping
from pathlib import Path

from lls48.clipping.inputs import Procedure
from lls48.clipping.state import STATE_DIRECTORY
from lls48.datasets.plain import IMAGE_DIRECTORY
from lls48.errors import InputError
from lls48.frames.duplicates import find_duplicate_cases, match_window
from lls48.frames.image_io import decode_image
from lls48.frames.perceptual_hash import PerceptualHashes, hash_frames, parse_hashes
from lls48.utils.files import write_bytes
from lls48.utils.parallel import map_in_order
from lls48.utils.progress import track_progress
from lls48.utils.text import get_natural_sort_key
from lls48.video.window_hash import hash_middle_window

HASH_CACHE_FILE = "frame-hashes.bin"


def find_duplicate_procedures(
    root: Path,
    finished_cases: Collection[str],
    new_procedures: Mapping[str, Procedure],
    interval_seconds: int,
) -> dict[str, str]:
    """Compare each new case with all earlier cases, by perceptual hashes of their frames.

    Args:
        root: The dataset's directory, which has the frames of all the cases.
        finished_cases: The cases of earlier runs.
        new_procedures: The procedures that this run extracted, by case name.
        interval_seconds: The interval between clips.

    Returns:
        For each new case that is a duplicate, the name of the original case.
    """
    cases = [
        *sorted(finished_cases, key=get_natural_sort_key),
        *sorted(new_procedures, key=get_natural_sort_key),
    ]
    if not new_procedures or len(cases) < 2:
        return {}
    hashes_by_case = {case: _load_frame_hashes(root, case) for case in cases}
    duplicate_pairs = find_duplicate_cases(hashes_by_case)

    def hash_window(case: str) -> PerceptualHashes:
        return hash_middle_window(new_procedures[case].spans, interval_seconds)

    # A trimmed copy's clips fall between the original's, so its other frames are compared too.
    candidate_cases = [case for case in cases[1:] if case in new_procedures]
    with track_progress("Checking for duplicates", len(candidate_cases)) as advance_progress:
        windows = map_in_order(hash_window, candidate_cases)
        for case, window in zip(candidate_cases, windows, strict=True):
            earlier_cases = cases[: cases.index(case)]
            earlier_hashes = [hashes_by_case[earlier_case] for earlier_case in earlier_cases]
            for index in match_window(window, earlier_hashes):
                duplicate_pairs.append((earlier_cases[index], case))
            advance_progress(1)

    original_by_duplicate: dict[str, str] = {}
    for original, duplicate in duplicate_pairs:
        if duplicate in new_procedures and original not in original_by_duplicate:
            original_by_duplicate.setdefault(duplicate, original)
    return original_by_duplicate


def _load_frame_hashes(root: Path, case: str) -> PerceptualHashes:
    cache_path = root / STATE_DIRECTORY / case / HASH_CACHE_FILE
    if not cache_path.exists():
        image_paths = sorted((root / IMAGE_DIRECTORY / case).glob("*/frame_*.png"))
        write_bytes(cache_path, b"".join(map_in_order(_hash_image_file, image_paths)))
    return parse_hashes(cache_path.read_bytes())


def _hash_image_file(path: Path) -> bytes:
    try:
        return hash_frames([decode_image(path.read_bytes(), path)]).tobytes()
    except InputError:  # A corrupt image must not prevent adding other recordings.
        return b""

"""The perceptual frame hashes by which a run recognizes its training cases under any name."""

import base64
from collections.abc import Mapping, Sequence

from lls48.frames.duplicates import match_cases, match_window
from lls48.frames.perceptual_hash import PerceptualHashes, hash_frames, parse_hashes
from lls48.utils.hashing import hash_text
from lls48_baselines.data.frames import FrameSequence

KEY_LENGTH = 16


def hash_rows(frames: FrameSequence, rows: slice) -> PerceptualHashes:
    """Return the perceptual hash of each frame in `rows`."""
    images = frames.open_images()
    return hash_frames(images[row] for row in range(rows.start, rows.stop))


def encode_hashes(hashes: PerceptualHashes) -> tuple[str, str]:
    """Return the key and the value of a case's entry in `RunManifest.frame_hashes`."""
    encoded = base64.b64encode(hashes.tobytes()).decode()
    return hash_text(encoded)[:KEY_LENGTH], encoded


def find_matching_keys(
    case_hashes: Sequence[PerceptualHashes], stored_hashes: Mapping[str, str]
) -> list[set[str]]:
    """Return for each of `case_hashes` the keys of `stored_hashes` with the same recording."""
    keys = list(stored_hashes)
    matching_keys: list[set[str]] = [set() for _ in case_hashes]
    for case_index, key_index in match_cases(case_hashes, _decode_hashes(stored_hashes)):
        matching_keys[case_index].add(keys[key_index])
    return matching_keys


def find_keys_in_window(window: PerceptualHashes, stored_hashes: Mapping[str, str]) -> set[str]:
    """Return the keys of `stored_hashes` that were sampled from the video of `window`."""
    keys = list(stored_hashes)
    return {keys[index] for index in match_window(window, _decode_hashes(stored_hashes))}


def _decode_hashes(stored_hashes: Mapping[str, str]) -> list[PerceptualHashes]:
    return [parse_hashes(base64.b64decode(encoded)) for encoded in stored_hashes.values()]

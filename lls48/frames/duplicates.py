"""Detect that two cases show the same recording, by the perceptual hashes of their frames.

Two frames are copies if their Hamming distance is at most `MAX_COPY_DISTANCE`, and similar if it
is at most `MAX_SIMILAR_DISTANCE`.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from lls48.frames.hash_index import (
    MAX_COPY_DISTANCE,
    HashIndex,
    SparseMatrix,
    compute_hamming_distances,
)
from lls48.frames.interleaving import match_interleaved_cases
from lls48.frames.perceptual_hash import PerceptualHashes

MAX_SIMILAR_DISTANCE = 2 * MAX_COPY_DISTANCE
MAX_STATIC_DISTANCE = 12
"""The distance within which frames show one static image."""
MIN_SEED_FRACTION = 0.25
"""Once this fraction of frames has a copy, the others need only a similar frame."""
MAX_COMPARED_PAIRS = 10**6
"""The limit for the exhaustive search for similar frames."""
MIN_CONTAINED_FRACTION = 0.8
"""A case is contained in another if this fraction of its frames matches."""
MIN_SHARED_FRACTION = 0.05
"""The minimum overlap, relative to the shorter case. Long cases share a few frames by chance."""
MIN_DISTINCT_IMAGES = 3
MAX_CASES_PER_IMAGE = 4
"""An image in more cases is part of a title sequence, unless nearly a whole case is shared."""
MIN_ORDERED_FRACTION = 0.75


def match_cases(
    queries: Sequence[PerceptualHashes], references: Sequence[PerceptualHashes]
) -> list[tuple[int, int]]:
    """Find the pairs of a query case and a reference case that show the same recording.

    They do if one nearly contains the other, or if they share several distinct images apart from
    a common opening or ending. In both cases, the shared frames must be in the same order.
    They also do if one was sampled between the other's frames.

    Args:
        queries: The frame hashes of each case to look up, in time order.
        references: The frame hashes of each case to search in, in time order.

    Returns:
        Sorted pairs of an index into `queries` and an index into `references`.
    """
    if not any(map(len, references)):
        return []
    index = HashIndex(references)
    pairs = set(match_interleaved_cases(queries, references))
    for query_index, query in enumerate(queries):
        copies_by_case = index.find_copies(query)
        case_counts = np.zeros(len(query), int)
        for copies in copies_by_case.values():
            case_counts += copies.sum(1) > 0
        is_common = case_counts > MAX_CASES_PER_IMAGE
        for reference_index, copies in copies_by_case.items():
            if _is_same_recording(query, references[reference_index], copies, is_common):
                pairs.add((query_index, reference_index))
    return sorted(pairs)


def match_window(window: PerceptualHashes, references: Sequence[PerceptualHashes]) -> list[int]:
    """Return the indices of the reference cases that were sampled from the video of `window`.

    Args:
        window: The hashes of every frame of an interval in the middle of a video. They include a
            reference case's frames of that interval, wherever the video was trimmed.
        references: The frame hashes of each case to search in, in time order.
    """
    if not any(map(len, references)):
        return []
    matching_indices = []
    for reference_index, copies in HashIndex(references).find_copies(window).items():
        shared_hashes = references[reference_index][copies.sum(0) > 0]
        has_motion = len(shared_hashes) >= MIN_DISTINCT_IMAGES and not _is_static(shared_hashes)
        if has_motion and _is_ordered(copies.T.tocsr()):
            matching_indices.append(reference_index)
    return matching_indices


def find_duplicate_cases(hashes_by_case: Mapping[str, PerceptualHashes]) -> list[tuple[str, str]]:
    """Return each pair of cases that show the same recording, in the order of `hashes_by_case`."""
    cases = list(hashes_by_case)
    hashes = list(hashes_by_case.values())
    index_pairs = {
        (min(first, second), max(first, second))
        for first, second in match_cases(hashes, hashes)
        if first != second
    }
    return [(cases[first], cases[second]) for first, second in sorted(index_pairs)]


def _is_same_recording(
    query: PerceptualHashes,
    reference: PerceptualHashes,
    copies: SparseMatrix,
    is_common: NDArray[np.bool_],
) -> bool:
    """Decide from the `[query frames, reference frames]` matrix of `copies`.

    `is_common` marks the query frames that occur in more than `MAX_CASES_PER_IMAGE` cases.
    """
    query_has_copy = copies.sum(1) > 0
    reference_has_copy = copies.sum(0) > 0
    query_has_match = query_has_copy
    reference_has_match = reference_has_copy
    # In a degraded copy, many frames are only similar.
    has_many_copies = max(query_has_copy.mean(), reference_has_copy.mean()) >= MIN_SEED_FRACTION
    if has_many_copies and len(query) * len(reference) <= MAX_COMPARED_PAIRS:
        is_similar = compute_hamming_distances(query[:, None], reference) <= MAX_SIMILAR_DISTANCE
        query_has_match = is_similar.any(1)
        reference_has_match = is_similar.any(0)

    if max(query_has_match.mean(), reference_has_match.mean()) >= MIN_CONTAINED_FRACTION:
        shared_hashes = query[query_has_copy]
        is_at_boundary = reference_has_copy[0] or reference_has_copy[-1]
        has_common_frames = is_common[query_has_copy].any()
        may_be_title = has_common_frames or (is_at_boundary and len(shared_hashes) > 1)
        return not (may_be_title and _is_static(shared_hashes)) and _is_ordered(copies)

    is_evidence = query_has_match & ~is_common
    for direction in (slice(None), slice(None, None, -1)):
        if reference_has_copy[direction][0]:  # Both cases start, or end, with these frames.
            is_evidence[direction] &= ~np.logical_and.accumulate(query_has_copy[direction])
    return (
        is_evidence.sum() >= MIN_SHARED_FRACTION * min(copies.shape)
        and _has_distinct_images(query[is_evidence])
        and _is_ordered(copies)
    )


def _is_static(hashes: PerceptualHashes) -> bool:
    return bool(compute_hamming_distances(hashes, hashes[:1]).max() <= MAX_STATIC_DISTANCE)


def _has_distinct_images(hashes: PerceptualHashes) -> bool:
    """Return whether there are `MIN_DISTINCT_IMAGES` frames that are not similar to each other."""
    for _ in range(MIN_DISTINCT_IMAGES - 1):
        hashes = hashes[compute_hamming_distances(hashes, hashes[:1]) > MAX_SIMILAR_DISTANCE]
    return len(hashes) > 0


def _is_ordered(copies: SparseMatrix) -> bool:
    """Return whether most rows have a match that does not precede the previous row's first."""
    copies = copies[copies.sum(1) > 0].sorted_indices()
    first_columns = copies.indices[copies.indptr[:-1]]
    last_columns = copies.indices[copies.indptr[1:] - 1]
    is_in_order = last_columns[1:] >= first_columns[:-1]
    return bool(is_in_order.sum() >= MIN_ORDERED_FRACTION * len(is_in_order))

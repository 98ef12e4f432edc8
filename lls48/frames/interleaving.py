"""Detect a recording that was sampled at other timestamps, so that no frame has an exact copy.

While the camera is static, a frame resembles one that is half a second away. Several such anchor
frames of a case resemble another case's at one time offset only if both show the same recording.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lls48.frames.hash_index import MAX_COPY_DISTANCE, compute_hamming_distances
from lls48.frames.perceptual_hash import HASH_BYTES, PerceptualHashes

ANCHOR_COUNT = 48
MAX_ANCHOR_DISTANCE = 88
"""In bits. Frames of different procedures are typically 128 apart, and rarely within this."""
MIN_ALIGNED_ANCHORS = 4
MIN_CORRELATION_Z_SCORE = 8
"""Unrelated cases of simple images, in which a few anchors align by chance, reach 5."""
MIN_ALIGNED_SPAN = 20
"""In frames. An animated title is shorter."""
MAX_OFFSET_SPREAD = 3
"""In frames. The nearest frame is the one before or after, and blank frames have no hash."""
MAX_COMPARED_PAIRS = 2**22

RowIndices = NDArray[np.intp]


def match_interleaved_cases(
    queries: Sequence[PerceptualHashes], references: Sequence[PerceptualHashes]
) -> list[tuple[int, int]]:
    """Return the index pairs of a query and a reference that sample one video at one rate."""
    anchor_rows = list(map(_select_anchors, queries))
    if not any(map(len, anchor_rows)):
        return []
    anchors = np.vstack([hashes[rows] for hashes, rows in zip(queries, anchor_rows, strict=True)])
    query_indices = np.repeat(np.arange(len(queries)), list(map(len, anchor_rows)))
    query_rows = np.concatenate(anchor_rows)
    anchor_signs = _unpack_signs(anchors)
    pairs = []
    for reference_index, hashes in enumerate(references):
        if len(hashes) <= MIN_ALIGNED_SPAN:
            continue
        reference_rows, distances = _find_nearest_rows(anchor_signs, hashes)
        # `duplicates.py` handles copies, and distinguishes a shared title from a shared recording.
        is_near = (distances > MAX_COPY_DISTANCE) & (distances <= MAX_ANCHOR_DISTANCE)
        near_counts = np.bincount(query_indices[is_near])
        for query_index in np.flatnonzero(near_counts >= MIN_ALIGNED_ANCHORS).tolist():
            is_selected = is_near & (query_indices == query_index)
            offsets = _find_common_offsets(query_rows[is_selected], reference_rows[is_selected])
            if offsets and _is_correlated(queries[query_index], hashes, offsets):
                pairs.append((query_index, reference_index))
    return pairs


def _select_anchors(hashes: PerceptualHashes) -> RowIndices:
    """Return the row that is closest to its successor, in each of `ANCHOR_COUNT` intervals."""
    if len(hashes) <= MIN_ALIGNED_SPAN:
        return np.zeros(0, np.intp)
    distances = compute_hamming_distances(hashes[:-1], hashes[1:]).astype(float)
    distances[distances <= MAX_COPY_DISTANCE] = np.inf  # A slide, or a frozen frame.
    intervals = np.array_split(np.arange(len(distances)), min(ANCHOR_COUNT, len(distances)))
    rows = np.array([interval[distances[interval].argmin()] for interval in intervals])
    return np.asarray(rows[np.isfinite(distances[rows])])


def _unpack_signs(hashes: PerceptualHashes) -> NDArray[np.float32]:
    """Map bits to ±1, so that a dot product is the bit count minus twice the Hamming distance."""
    return np.unpackbits(hashes, axis=1).astype(np.float32) * 2 - 1


def _find_nearest_rows(
    anchor_signs: NDArray[np.float32], hashes: PerceptualHashes
) -> tuple[RowIndices, NDArray[np.float32]]:
    """Return each anchor's nearest row of `hashes`, and their Hamming distance."""
    signs = _unpack_signs(hashes).T
    batch_size = max(1, MAX_COMPARED_PAIRS // len(hashes))
    rows = []
    similarities = []
    for start in range(0, len(anchor_signs), batch_size):
        products = anchor_signs[start : start + batch_size] @ signs
        rows.append(products.argmax(1))
        similarities.append(products.max(1))
    return np.concatenate(rows), (8 * HASH_BYTES - np.concatenate(similarities)) / 2


def _find_common_offsets(anchor_rows: RowIndices, nearest_rows: RowIndices) -> set[int]:
    """Return the time offsets on which enough anchors, and at least half of them, agree."""
    offsets = nearest_rows - anchor_rows
    min_count = max(MIN_ALIGNED_ANCHORS, len(offsets) / 2)
    common_offsets: set[int] = set()
    for offset in offsets:
        is_aligned = (offset <= offsets) & (offsets <= offset + MAX_OFFSET_SPREAD)
        if is_aligned.sum() >= min_count and np.ptp(anchor_rows[is_aligned]) >= MIN_ALIGNED_SPAN:
            common_offsets.update(offsets[is_aligned].tolist())
    return common_offsets


def _is_correlated(query: PerceptualHashes, reference: PerceptualHashes, offsets: set[int]) -> bool:
    """Return whether frames at one of `offsets` are significantly more alike than other pairs."""
    query_signs, reference_signs = (
        signs - signs.mean(0) for signs in map(_unpack_signs, (query, reference))
    )
    # The variance of all pairs' dot products, without the matrix of those products.
    covariance_product = (query_signs.T @ query_signs) * (reference_signs.T @ reference_signs)
    variance = covariance_product.sum() / (len(query) * len(reference))
    for offset in offsets:
        rows = np.arange(max(0, -offset), min(len(query), len(reference) - offset))
        similarity = np.vdot(query_signs[rows], reference_signs[rows + offset])
        if similarity > MIN_CORRELATION_Z_SCORE * np.sqrt(variance * len(rows)):
            return True
    return False

"""Find the copies of frames among many perceptual hashes, without comparing every pair."""

__lazy_modules__ = ["scipy"]

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lls48.frames.perceptual_hash import HASH_BYTES, PerceptualHashes

MAX_COPY_DISTANCE = 24
"""In bits. A copy of a real frame is typically within 12, and another procedure's beyond 75."""
MAX_NEIGHBOR_COUNT = 2
"""The distinct predecessors, or successors, of a frame. A copy at another rate adds the second."""
MAX_SLIDE_FRACTION = 1 / 3
"""If more of a case's distinct images are slides, all of them count as slides."""
QUERY_BATCH_SIZE = 2048
CHUNK_COUNT = HASH_BYTES // 2

SparseMatrix = Any
"""A boolean `scipy.sparse.csr_array`. SciPy has no type stubs."""


def compute_hamming_distances(
    first: PerceptualHashes, second: PerceptualHashes
) -> NDArray[np.uint64]:
    """Count the differing bits. All axes but the last are broadcast."""
    return np.asarray(np.bitwise_count((first ^ second).view(np.uint64)).sum(-1))


class HashIndex:
    """Multi-index hashing: only hashes with an equal 16-bit chunk are compared in full.

    That finds every hash within 15 bits, and 97% of those at `MAX_COPY_DISTANCE`.
    Slides, which are images that are reused exactly, never match.

    Args:
        cases: The frame hashes of each case, in time order.
    """

    def __init__(self, cases: Sequence[PerceptualHashes]) -> None:
        self._hashes, hash_ids = np.unique(np.vstack(cases), axis=0, return_inverse=True)
        frame_counts = list(map(len, cases))
        self._hash_ids_by_case = np.split(hash_ids.ravel(), np.cumsum(frame_counts)[:-1])
        case_indices = np.repeat(np.arange(len(cases)), frame_counts)
        shape = (len(self._hashes), len(cases))
        self._cases_by_hash = _build_matrix(hash_ids.ravel(), case_indices, shape)
        self._hashes_by_chunk = _encode_chunks(self._hashes).T.tocsr()
        self._is_slide = _find_slides(self._hash_ids_by_case, len(self._hashes))

    def find_copies(self, hashes: PerceptualHashes) -> dict[int, SparseMatrix]:
        """Return a `[len(hashes), case's frame count]` matrix for each case that has a copy."""
        if not len(hashes):
            return {}
        batches = np.split(hashes, range(QUERY_BATCH_SIZE, len(hashes), QUERY_BATCH_SIZE))
        copies = sparse.vstack(list(map(self._find_hash_ids, batches)), format="csr")
        case_indices = np.unique((copies @ self._cases_by_hash).indices).tolist()
        return {index: copies[:, self._hash_ids_by_case[index]] for index in case_indices}

    def _find_hash_ids(self, hashes: PerceptualHashes) -> SparseMatrix:
        rows, hash_ids = (_encode_chunks(hashes) @ self._hashes_by_chunk).nonzero()
        distances = compute_hamming_distances(hashes[rows], self._hashes[hash_ids])
        is_copy = (distances <= MAX_COPY_DISTANCE) & ~self._is_slide[hash_ids]
        return _build_matrix(rows[is_copy], hash_ids[is_copy], (len(hashes), len(self._hashes)))


def _find_slides(
    hash_ids_by_case: Sequence[NDArray[np.intp]], hash_count: int
) -> NDArray[np.bool_]:
    """Mark the images that are reused exactly, which a camera's frames never are.

    A slide recurs later in the same case, or has different neighbors in several cases.
    """
    is_slide = np.zeros(hash_count, bool)
    transitions = []
    for hash_ids in hash_ids_by_case:
        collapsed_ids = hash_ids[np.diff(hash_ids, prepend=-1) != 0]
        unique_ids, occurrence_counts = np.unique(collapsed_ids, return_counts=True)
        is_slide[unique_ids[occurrence_counts > 1]] = True
        transitions.append(np.column_stack([collapsed_ids[:-1], collapsed_ids[1:]]))
    for endpoint_ids in np.unique(np.vstack(transitions), axis=0).T:
        is_slide |= np.bincount(endpoint_ids, minlength=hash_count) > MAX_NEIGHBOR_COUNT
    for unique_ids in map(np.unique, hash_ids_by_case):
        if is_slide[unique_ids].sum() > MAX_SLIDE_FRACTION * len(unique_ids):
            is_slide[unique_ids] = True
    return is_slide


def _encode_chunks(hashes: PerceptualHashes) -> SparseMatrix:
    """One-hot encode the value of each 16-bit chunk, with one row for each hash."""
    columns = hashes.view(np.uint16) + 2**16 * np.arange(CHUNK_COUNT)
    rows = np.arange(len(hashes)).repeat(CHUNK_COUNT)
    return _build_matrix(rows, columns.ravel(), (len(hashes), 2**16 * CHUNK_COUNT))


def _build_matrix(
    rows: NDArray[Any], columns: NDArray[Any], shape: tuple[int, int]
) -> SparseMatrix:
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape)

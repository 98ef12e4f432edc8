"""Detect a recording that is among both the training and the test cases of a fold."""

from collections import ChainMap
from collections.abc import Mapping
from itertools import permutations

from lls48.errors import DataLeakageError
from lls48.frames.duplicates import find_duplicate_cases
from lls48.frames.perceptual_hash import PerceptualHashes
from lls48.utils.text import format_truncated_list
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.runs.frame_hashes import hash_rows
from lls48_baselines.training.experiment import FoldPlan


class CaseHasher:
    """Computes the perceptual hashes of one experiment's cases, once for all its folds."""

    def __init__(self) -> None:
        self._cache: dict[tuple[str, int], PerceptualHashes] = {}

    def hash_training_cases(self, plan: FoldPlan) -> dict[str, PerceptualHashes]:
        """Return the hashes of a fold's training and validation cases, by case name."""
        hashes = self._hash_cases(plan.data.train.frames)
        if plan.data.validation:
            hashes |= self._hash_cases(plan.data.validation.frames)
        return hashes

    def hash_test_cases(self, plan: FoldPlan) -> dict[str, PerceptualHashes]:
        """Return the hashes of a fold's test cases, by case name."""
        return self._hash_cases(plan.predict_stage.frames)

    def _hash_cases(self, frames: FrameSequence) -> dict[str, PerceptualHashes]:
        if frames.size is None:
            return {}
        hashes = {}
        for case, rows in zip(frames.case_names, frames.case_slices, strict=True):
            # The frame count is in the key, because training omits a case's unlabeled frames.
            key = case, rows.stop - rows.start
            if key not in self._cache:
                self._cache[key] = hash_rows(frames, rows)
            hashes[case] = self._cache[key]
        return hashes


def check_no_duplicate_test_cases(plans: Mapping[int, FoldPlan], hasher: CaseHasher) -> None:
    """Raise `DataLeakageError` if a fold tests a copy of a training or validation case."""
    training_hashes = {index: hasher.hash_training_cases(plan) for index, plan in plans.items()}
    test_hashes = {index: hasher.hash_test_cases(plan) for index, plan in plans.items()}
    # A case's test frames include its training frames, so they take precedence.
    all_hashes = dict(ChainMap(*test_hashes.values(), *training_hashes.values()))
    duplicate_pairs = find_duplicate_cases(all_hashes)
    for fold_index in plans:
        leaks = [
            f"test case {test_case} is training case {training_case}"
            for pair in duplicate_pairs
            for training_case, test_case in permutations(pair)
            if training_case in training_hashes[fold_index] and test_case in test_hashes[fold_index]
        ]
        if leaks:
            raise DataLeakageError(
                f"Fold {fold_index} would be tested on recordings that it trains on. By image "
                f"content, {format_truncated_list(leaks)}. Remove one case of each pair, or give "
                "both the same `case`."
            )

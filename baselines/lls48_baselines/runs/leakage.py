"""Find the cases of a dataset that a model was trained on, by their names and by their images."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from lls48.data.dataset import Dataset
from lls48.datasets.catalog import SPECS_BY_FAMILY, DatasetSpec, parse_video_number
from lls48.frames.resize import FrameSize
from lls48.utils.text import format_truncated_list
from lls48_baselines.data.frames import FrameSequence
from lls48_baselines.runs.checksum_index import ChecksumIndex
from lls48_baselines.runs.frame_hashes import find_matching_keys, hash_rows
from lls48_baselines.runs.manifest import TrainingCases


class SeenCaseFinder:
    """Matches a dataset's cases against the `TrainingCases` of a model's folds.

    Args:
        dataset: The cases to look up.
        size: The model's image size, or None if it reads no images.
        frame_hashes: The model's stored perceptual hashes.
    """

    def __init__(
        self, dataset: Dataset, size: FrameSize | None, frame_hashes: Mapping[str, str]
    ) -> None:
        self._dataset = dataset
        self._frames = FrameSequence(dataset, size)
        self._family = _get_dataset_family(dataset)
        self._matching_keys_by_case: dict[str, set[str]] = {}
        if frame_hashes:
            case_hashes = [hash_rows(self._frames, rows) for rows in self._frames.case_slices]
            matching_keys = find_matching_keys(case_hashes, frame_hashes)
            self._matching_keys_by_case = dict(zip(dataset.cases, matching_keys, strict=True))

    def find_unseen_cases(self, records: Iterable[TrainingCases]) -> list[str]:
        """Return the dataset's cases that match none of `records`."""
        seen_cases = set()
        for record in records:
            seen_cases |= self._match_names(record) | self._match_content(record)
        return [case for case in self._dataset.cases if case not in seen_cases]

    def _match_names(self, record: TrainingCases) -> set[str]:
        # Names identify cases only within a dataset and its copies, since `clips` numbers the
        # cases of any dataset from VID01.
        is_same_dataset = _get_family(record.dataset) in (
            self._family,
            self._dataset.name.casefold(),
        )
        # If not even the absence of hashes was recorded, an unpublished dataset may be a copy.
        has_only_names = record.frame_hash_keys is None and not record.frame_checksums
        is_possible_copy = has_only_names and self._family not in SPECS_BY_FAMILY
        if not (is_same_dataset or is_possible_copy):
            return set()
        cases = set(_select_cases_by_name(self._dataset, record))
        if self._frames.size and not record.has_content_record:
            cases |= self._find_renamed_cases()
        return cases

    def _find_renamed_cases(self) -> set[str]:
        """Return the cases of a published dataset's copy that may be any of its videos."""
        if self._family not in SPECS_BY_FAMILY:
            return set()
        published_ids = {
            _get_case_id(case)
            for spec in SPECS_BY_FAMILY[self._family]
            for case in _list_cases(spec)
        }
        renamed_cases = set()
        for case, rows in zip(self._frames.case_names, self._frames.case_slices, strict=True):
            case_id = _get_case_id(case)
            # Renaming a case usually leaves the old name in its frame ids.
            prefix_id = _get_case_id(self._frames.frame_ids[rows.start].partition("/")[0])
            has_other_prefix = prefix_id in published_ids and prefix_id != case_id
            if has_other_prefix or case_id not in published_ids:
                renamed_cases.add(case)
        return renamed_cases

    def _match_content(self, record: TrainingCases) -> set[str]:
        cases = {
            case
            for case, matching_keys in self._matching_keys_by_case.items()
            if not matching_keys.isdisjoint(record.frame_hash_keys or ())
        }
        for video_checksums in map(set, record.frame_checksums):
            cases.update(
                case
                for case in self._dataset.cases
                if self._checksum_index.contains_video(case, video_checksums)
            )
        return cases

    @cached_property
    def _checksum_index(self) -> ChecksumIndex:
        return ChecksumIndex(self._frames)


def describe_unchecked_cases(records: Iterable[TrainingCases], dataset: Dataset) -> str | None:
    """Return a note if cases of `dataset` are named like training cases that have no hashes."""
    for record in records:
        family = _get_family(record.dataset)
        is_other_published = family in SPECS_BY_FAMILY and family != _get_dataset_family(dataset)
        if record.has_content_record or not is_other_published:
            continue
        if cases := _select_cases_by_name(dataset, record):
            return (
                f"{format_truncated_list(cases)} of {dataset.name} counted as new, since the "
                f"dataset has neither the name nor the citation of {record.dataset}, and this "
                "model has no frame hashes. If it is a copy, restore one of them in dataset.json."
            )
    return None


def _select_cases_by_name(dataset: Dataset, record: TrainingCases) -> list[str]:
    seen_ids = set(map(_get_case_id, record.cases))
    return [case for case in dataset.cases if _get_case_id(case) in seen_ids]


def _get_dataset_family(dataset: Dataset) -> str:
    return _get_family(dataset.name, dataset.card.citation)


def _get_family(dataset_name: str, citation: str = "") -> str:
    """Match by citation too, since a converted copy keeps it when it is renamed."""
    for family, specs in SPECS_BY_FAMILY.items():
        for spec in specs:
            if dataset_name.casefold() == spec.name.casefold() or citation == spec.citation:
                return family
    return dataset_name.casefold()


def _get_case_id(case: str) -> int | str:
    return parse_video_number(case) or case.casefold()


def _list_cases(spec: DatasetSpec) -> set[str]:
    folds = [fold for split in spec.splits.values() for fold in split.get_fold_cases()]
    return {case for fold in folds for case in (*fold.train, *fold.validation, *fold.test)}
